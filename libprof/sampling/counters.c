#include "sampling/counters.h"

#include "core/memory.h"
#include "core/stacks/frames.h"
#include "sampling/sampled_thread.h"
#include "sampling/sampler.h"

enum {
    CYCLES,
    INSTRUCTIONS,
    COUNTER_COUNT
};

struct counters {
    struct perf_event_mmap_page *pages[COUNTER_COUNT];
    uint64_t booked[COUNTER_COUNT];
    struct journal_counters *record; /* of the thread's current node, or NULL */
    struct map records;              /* node -> record */
    bool is_moving;
};

/* The kernel's protocol: it changes `lock` whenever it has touched the page. */
static uint64_t read_counter(const volatile struct perf_event_mmap_page *page)
{
    uint64_t count;
    uint32_t sequence;
    do {
        sequence = page->lock;
        uint32_t index = page->index, unused_bits = 64U - page->pmc_width;
        count = (uint64_t)page->offset;
#if defined(__x86_64__)
        uint32_t low, high;
        if (index && page->cap_user_rdpmc) {
            __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index - 1) : "memory");
            count +=
                (uint64_t)((int64_t)(((uint64_t)high << 32 | low) << unused_bits) >> unused_bits);
        }
#else
        (void)index, (void)unused_bits;
#endif
    } while (page->lock != sequence);
    return count;
}

static void book(struct counters *counters)
{
    uint64_t cycles = read_counter(counters->pages[CYCLES]);
    uint64_t instructions = read_counter(counters->pages[INSTRUCTIONS]);
    if (counters->record && !process_is_paused()) {
        counters->record->cycles += cycles - counters->booked[CYCLES];
        counters->record->instructions += instructions - counters->booked[INSTRUCTIONS];
    }
    counters->booked[CYCLES] = cycles;
    counters->booked[INSTRUCTIONS] = instructions;
    if (counters->pages[CYCLES]->time_running < counters->pages[CYCLES]->time_enabled / 100 * 99)
        process.journal.header->counters = COUNTERS_SHARED;
}

static struct journal_counters *record_of(struct counters *counters, uint32_t node)
{
    struct journal_counters **known = map_find(&counters->records, node);
    if (known || !process_lock())
        return known ? *known : NULL;
    struct journal_counters *record = frames_append(sizeof *record);
    if (record) {
        record->node = node;
        journal_publish(&record->record, RECORD_COUNTERS);
    }
    process_unlock();
    if ((known = map_put(&counters->records, node)))
        *known = record;
    return record;
}

void counters_move(struct thread *thread)
{
    struct counters *counters = sampling_state(thread)->open;
    if (counters->is_moving)
        return;
    counters->is_moving = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    book(counters);
    counters->record = record_of(counters, thread->current);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    counters->is_moving = false;
}

void counters_catch_up(void)
{
    struct counters *counters = thread_of_caller ? sampling_state(thread_of_caller)->open : NULL;
    if (counters && !counters->is_moving)
        book(counters);
}

static void close_counters(struct counters *counters)
{
    for (int i = 0; i < COUNTER_COUNT; i++) {
        perf_unmap(counters->pages[i]);
        counters->pages[i] = NULL;
    }
}

/* As a group, so that both count during the same times. */
static bool open_counters(struct counters *counters)
{
    static const uint64_t configs[COUNTER_COUNT] = {PERF_COUNT_HW_CPU_CYCLES,
                                                    PERF_COUNT_HW_INSTRUCTIONS};
    int fds[COUNTER_COUNT];
    bool is_readable = true;
    for (int i = 0; i < COUNTER_COUNT; i++) {
        struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE, .config = configs[i]};
        fds[i] = is_readable ? perf_open(&event, i ? fds[0] : -1) : -1;
        counters->pages[i] = perf_map(fds[i]);
        is_readable = counters->pages[i] && counters->pages[i]->cap_user_rdpmc;
    }
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (fds[i] >= 0)
            system_close(fds[i]);
    if (!is_readable)
        close_counters(counters);
    return is_readable;
}

void counters_probe(struct journal_header *header)
{
    struct counters trial = {0};
    if (sampler_settings.reads_counters && open_counters(&trial))
        header->counters = COUNTERS_ON;
    close_counters(&trial);
}

void counters_attach(struct thread *thread)
{
    struct journal_header *header = process.journal.header;
    if (!header->counters)
        return;
    int saved_errno = errno;
    struct counters *counters = sampling_state(thread)->kept;
    if (!counters && (counters = sampling_state(thread)->kept = memory_get(sizeof *counters)))
        counters->records = (struct map)MAP_OF(struct journal_counters *);
    if (counters && open_counters(counters)) {
        counters->record = NULL;
        sampling_state(thread)->open = counters;
        counters_move(thread);
    } else {
        header->counters = COUNTERS_SHARED;
    }
    errno = saved_errno;
}

void counters_detach(struct thread *thread)
{
    if (!sampling_state(thread)->open)
        return;
    int saved_errno = errno;
    book(sampling_state(thread)->open);
    close_counters(sampling_state(thread)->open);
    sampling_state(thread)->open = NULL;
    errno = saved_errno;
}
