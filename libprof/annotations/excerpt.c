#include "annotations/excerpt.h"

#include "annotations/prune.h"
#include "annotations/records.h"
#include "core/backlog.h"
#include "core/facts.h"
#include "core/memory.h"
#include "core/process.h"
#include "gpu/records.h"
#include "mpi/records.h"
#include "openmp/records.h"
#include "sampling/records.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct jobprof_excerpt {
    /* Laid out as the journal is. A span subtracts the figures at its start, and adds those at its
     * end, so a record that is newer than the span needs no care. */
    int64_t *sums;
    size_t sums_bytes;
    const struct journal_header *journal; /* another one after a fork */
    bool is_open;
    uint64_t partial_loops; /* of the latest copy: those that also ran outside the spans */
};

#define WORDS(type, first, last)                                                                  \
    offsetof(struct type, first), (offsetof(struct type, last) + sizeof((struct type *)0)->last - \
                                   offsetof(struct type, first)) /                                \
                                      8

/* The figures that add up over time. A clock is negative while it runs. */
static const struct figures {
    uint8_t record;
    bool is_clock;
    uint16_t offset, count;
} additive[] = {
    {RECORD_NODE, false, WORDS(journal_node, calls, calls)},
    {RECORD_NODE, true, WORDS(journal_node, ticks, ticks)},
    {RECORD_NODE, false, sizeof(struct journal_node), sizeof(struct journal_traffic) / 8},
    {RECORD_THREAD, false, WORDS(journal_thread, gpu_call_ticks, gpu_wait_ticks)},
    {RECORD_PEER, false, WORDS(journal_peer, messages, bytes)},
    {RECORD_LOOP, false, WORDS(journal_loop, iterations, iterations)},
    {RECORD_TEAM_MEMBER, false, WORDS(journal_team_member, calls, calls)},
    {RECORD_TEAM_MEMBER, true, WORDS(journal_team_member, busy_ticks, region_ticks)},
    {RECORD_GPU_DEVICE, false, WORDS(journal_gpu_device, busy_ns, kernel_ns)},
    {RECORD_GPU_TOTALS, false, WORDS(journal_gpu_totals, count, ns)},
    {RECORD_GPU_TOTALS, false, WORDS(journal_gpu_totals, bytes, bytes)},
    {RECORD_COUNTERS, false, WORDS(journal_counters, cycles, instructions)},
};

/* Among the sums, the time in MPI's window is in place of its end. */
#define WINDOW_SUM (offsetof(struct journal_header, mpi_end) / 8)

enum action {
    SUBTRACT = -1,
    ADD = 1,
    REPLACE, /* the journal's figures with the excerpt's */
};

static int64_t combine(const struct jobprof_excerpt *excerpt, enum action action, int64_t *sum,
                       int64_t value)
{
    if (action != REPLACE)
        return *sum += action * value;
    int64_t own = *sum + (excerpt->is_open ? value : 0);
    return own > 0 ? own : 0;
}

/* A visit that is open at a span's start counts, unless it was so at the end of the last one. One
 * that began during a pause is not among the journal's calls until it ends. */
static void count_open_visit(const struct jobprof_excerpt *excerpt, enum action action,
                             struct journal_node *node, int64_t *sums)
{
    int64_t *calls = &sums[offsetof(struct journal_node, calls) / 8];
    int64_t *last_seen = &sums[offsetof(struct journal_node, entered) / 8];
    if (action == REPLACE) {
        node->calls += node->uncounted && excerpt->is_open;
        node->uncounted = false;
        return;
    }
    *calls += action * node->uncounted + (action == SUBTRACT && *last_seen != node->entered);
    *last_seen = node->entered;
}

/* `sums` are those of `start`, which the count lies after. */
static void combine_count(const struct jobprof_excerpt *excerpt, enum action action,
                          const void *start, int64_t *sums, uint64_t *count)
{
    int64_t own = combine(excerpt, action, &sums[count - (const uint64_t *)start],
                          (int64_t)__atomic_load_n(count, __ATOMIC_RELAXED));
    if (action == REPLACE)
        *count = (uint64_t)own;
}

static void combine_record(struct jobprof_excerpt *excerpt, enum action action, int64_t now,
                           struct journal_record *record, int64_t *sums)
{
    uint32_t type = __atomic_load_n(&record->type, __ATOMIC_ACQUIRE);
    struct journal_node *node = type == RECORD_NODE ? (void *)record : NULL;
    bool has_traffic = node && node->kind == NODE_MPI;
    if (node && node->ticks < 0)
        count_open_visit(excerpt, action, node, sums);
    for (size_t i = 0; type == RECORD_FRAMES && i < FRAMES_IN_CHUNK; i++) {
        struct journal_frame *frame = &((struct journal_frames *)record)->frames[i];
        combine_count(excerpt, action, record, sums, &frame->periods);
        combine_count(excerpt, action, record, sums, &frame->cut_periods);
    }
    for (const struct figures *f = additive; f < additive + sizeof additive / sizeof *f; f++) {
        if (f->record != type ||
            (type == RECORD_NODE && f->offset == sizeof(struct journal_node) && !has_traffic))
            continue;
        for (size_t at = f->offset / 8; at < f->offset / 8U + f->count; at++) {
            int64_t *word = (int64_t *)record + at, value = __atomic_load_n(word, __ATOMIC_RELAXED);
            int64_t running = f->is_clock && value < 0 ? now : 0;
            int64_t own = combine(excerpt, action, &sums[at], value + running);
            if (action == REPLACE && type == RECORD_LOOP) {
                excerpt->partial_loops += own && own != value;
                *word = own ? value : 0;
            } else if (action == REPLACE) {
                *word = own - running;
            }
        }
    }
}

/* Returns false if there is no memory for the sums of so much of the journal. */
static bool cover(struct jobprof_excerpt *excerpt, size_t bytes)
{
    if (bytes <= excerpt->sums_bytes)
        return true;
    int64_t *sums = memory_get(2 * bytes);
    if (!sums)
        return false;
    if (excerpt->sums)
        memcpy(sums, excerpt->sums, excerpt->sums_bytes);
    memory_release(excerpt->sums, excerpt->sums_bytes);
    excerpt->sums = sums;
    excerpt->sums_bytes = 2 * bytes;
    return true;
}

static void combine_all(struct jobprof_excerpt *excerpt, enum action action,
                        struct journal_header *header, int64_t now)
{
    FOR_EACH_RECORD (record, header) {
        size_t offset = (size_t)((char *)record - (char *)header);
        if (cover(excerpt, offset + record->size)) /* other threads may be adding records */
            combine_record(excerpt, action, now, record, excerpt->sums + offset / 8);
    }
    combine_count(excerpt, action, header, excerpt->sums, &header->sample_periods);
    int64_t end = header->mpi_end ? header->mpi_end : now;
    int64_t window = combine(excerpt, action, &excerpt->sums[WINDOW_SUM],
                             header->mpi_begin ? end - header->mpi_begin : 0);
    if (action == REPLACE && header->mpi_begin)
        header->mpi_end = header->mpi_begin + window;
}

/* Returns the process's journal, once the sums are of that one; or NULL. */
static struct journal_header *journal_of(struct jobprof_excerpt *excerpt)
{
    struct journal_header *header = excerpt ? process_journal() : NULL;
    if (header && header != excerpt->journal) {
        memory_release(excerpt->sums, excerpt->sums_bytes);
        excerpt->sums = NULL;
        excerpt->sums_bytes = 0;
        excerpt->journal = header;
    }
    if (!header || !cover(excerpt, __atomic_load_n(&header->used, __ATOMIC_RELAXED)))
        return NULL;
    backlog_clear();
    return header;
}

struct jobprof_excerpt *excerpt_create(void)
{
    return process_journal() ? memory_get(sizeof(struct jobprof_excerpt)) : NULL;
}

void excerpt_destroy(struct jobprof_excerpt *excerpt)
{
    if (excerpt)
        memory_release(excerpt->sums, excerpt->sums_bytes);
    memory_release(excerpt, sizeof *excerpt);
}

void excerpt_set_open(struct jobprof_excerpt *excerpt, bool is_open)
{
    struct journal_header *header = journal_of(excerpt);
    if (header && is_open != excerpt->is_open) {
        combine_all(excerpt, is_open ? SUBTRACT : ADD, header, process_now());
        excerpt->is_open = is_open;
    }
}

enum {
    GAP_BYTES = (sizeof(struct journal_gap_count) + JOURNAL_ALIGN - 1) & -JOURNAL_ALIGN
};

/* The copy has room for one. */
static void add_gap(struct journal_header *copy, enum journal_gap gap, uint64_t count)
{
    if (count && copy->used + GAP_BYTES <= JOURNAL_MAX_BYTES) {
        *(struct journal_gap_count *)((char *)copy + copy->used) =
            (struct journal_gap_count){{GAP_BYTES, RECORD_GAP}, gap, count};
        copy->used += GAP_BYTES;
    }
}

static const char *write_copy(const struct journal_header *copy)
{
    static char path[JOURNAL_PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.excerpt", process.spool, copy->pid);
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return NULL;
    void *file = spool_file_reserve(fd, 0, copy->used) < 0
                     ? MAP_FAILED
                     : mmap(NULL, copy->used, PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (file == MAP_FAILED) {
        errno = ENOSPC;
        return NULL;
    }
    memcpy(file, copy, copy->used);
    munmap(file, copy->used);
    return path;
}

const char *excerpt_save(struct jobprof_excerpt *excerpt, jobprof_chooser *choose, void *context)
{
    const struct journal_header *header = journal_of(excerpt);
    struct journal_header *copy = NULL;
    size_t size = 0;
    if (header && process_lock()) {
        size = header->used + GAP_BYTES;
        if (cover(excerpt, size) && (copy = memory_get(size)))
            memcpy(copy, header, header->used);
        process_unlock();
    }
    if (!copy) {
        errno = ENOMEM;
        return NULL;
    }
    copy->end = (struct journal_end){clock_ns(CLOCK_MONOTONIC), 0, ENDING_EXCERPT};
    excerpt->partial_loops = 0;
    combine_all(excerpt, REPLACE, copy, process_now());
    add_gap(copy, GAP_LOOP_WHOLE, excerpt->partial_loops);
    facts_read_resources(&copy->resources);
    prune_journal(copy, choose, context);
    const char *path = write_copy(copy);
    memory_release(copy, size);
    return path;
}
