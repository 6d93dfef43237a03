#include "core/trace/trace.h"

/* NTP changes the rate of CLOCK_MONOTONIC, so it is compared with the ticks this often, for as
 * long as there are events. */
#define CLOCK_PERIOD_NS 250e6

struct event {
    uint32_t record;
    int64_t begin, end;
};

/* Those that no thread has. The process's lock guards all but the GPU's. */
static struct trace_writer writers[BUFFER_SAMPLES];
static int64_t clock_due; /* in ticks */

static bool is_under_lock(const struct trace_writer *writer)
{
    return writer->kind != BUFFER_THREAD && writer->kind != BUFFER_GPU &&
           writer->kind != BUFFER_SAMPLES;
}

/* Returns whether a whole slot is free. */
static bool make_room(struct trace_writer *writer, int64_t now)
{
    if ((uintptr_t)writer->next % sizeof(struct trace_slot))
        writer->next++;
    if (trace_slot_is_free(writer->next))
        return true;
    if (trace_writer_is_full(writer))
        return false;
    if (is_under_lock(writer)) {
        trace_writer_grow(writer, now);
    } else if (writer->kind == BUFFER_SAMPLES ? process_try_lock() : process_lock()) {
        trace_writer_grow(writer, now);
        process_unlock();
    }
    return trace_slot_is_free(writer->next);
}

static struct trace_slot *put(struct trace_writer *writer, int64_t now, int64_t time, uint64_t bits)
{
    writer->launch = NULL;
    if (!make_room(writer, now))
        return NULL;
    struct trace_slot *slot = (struct trace_slot *)writer->next;
    writer->next = (uint64_t *)(slot + 1);
    trace_slot_fill(slot, time, bits);
    return slot;
}

static bool put_pair(struct trace_writer *writer, int64_t first, int64_t second)
{
    return put(writer, first, first, (uint64_t)second << SLOT_KIND_BITS | SLOT_PAIR);
}

/* Early points come at doubling intervals, so the last two always give a rate that is good until
 * the next is due. The process is locked. */
static void compare_clocks_if_due(void)
{
    const struct journal_header *header = process.journal.header;
    if (ticks_read(process.clock) < clock_due)
        return;
    int64_t ticks, ns, due = INT64_MAX;
    ticks_calibrate(process.clock, &ticks, &ns);
    int64_t lived_ns = ns - header->start_monotonic_ns, lived = ticks - header->start_ticks;
    if (lived_ns > CLOCK_PERIOD_NS) /* in integers, as a program may trap inexact results */
        lived = (int64_t)((__int128)lived * (int64_t)CLOCK_PERIOD_NS / lived_ns);
    if (put_pair(&writers[BUFFER_CLOCK], ticks, ns))
        due = ticks + lived;
    __atomic_store_n(&clock_due, due, __ATOMIC_RELAXED);
}

void trace_start(void)
{
    for (int kind = 0; kind < BUFFER_SAMPLES; kind++)
        writers[kind] = (struct trace_writer){.kind = kind};
    clock_due = process.clock == TICKS_COUNTER ? 0 : INT64_MAX;
    trace_file_create();
    if (trace_header)
        compare_clocks_if_due();
}

void trace_resume(int64_t stood_at, int64_t total)
{
    if (!trace_is_on())
        return;
    if (!put_pair(&writers[BUFFER_PAUSES], stood_at, total) && !trace_header->lost_pause)
        trace_header->lost_pause = stood_at;
    compare_clocks_if_due();
}

static void count_dropped(const struct trace_writer *writer)
{
    if (writer->buffer)
        writer->buffer->dropped++;
    else if (writer->kind != BUFFER_GPU) /* the sealer has their totals to go by */
        __atomic_fetch_add(&trace_header->unbuffered, 1, __ATOMIC_RELAXED);
}

/* The spare slots keep what encloses the recorded events, such as the region around a main loop. */
static bool put_part(struct trace_writer *writer, struct event event, int64_t time, uint64_t bits)
{
    if (put(writer, event.end, time, bits))
        return true;
    struct trace_buffer *buffer = writer->buffer;
    if (!buffer || !buffer->is_full || event.begin > buffer->full_at ||
        writer->spares_used == sizeof buffer->spare / sizeof *buffer->spare)
        return false;
    trace_slot_fill(&buffer->spare[writer->spares_used++], time, bits);
    return true;
}

/* Turns the slot of a launch into one that holds its event too, if both fit. */
static bool join_launch(struct trace_writer *writer, struct event event, int64_t origin)
{
    struct trace_slot *slot = writer->launch;
    int64_t step = (int64_t)(writer->number - writer->number_before);
    uint64_t since = (uint64_t)(event.end - origin), took = (uint64_t)(event.end - event.begin);
    if (!slot || slot_record(slot->bits) != event.record || step != (int16_t)step ||
        since >> (64 - SLOT_STEP_BITS) || took >> SLOT_VALUE_BITS)
        return false;
    trace_slot_fill(slot, (int64_t)(since << SLOT_STEP_BITS | (uint16_t)step),
                    slot_bits(SLOT_LINKED, event.record, took));
    writer->launch = NULL;
    return true;
}

static void put_event(struct trace_writer *writer, struct event event, int64_t origin)
{
    int64_t took = event.end - event.begin;
    if (join_launch(writer, event, origin))
        return;
    if ((took >> SLOT_VALUE_BITS && !put_part(writer, event, took, SLOT_LONG)) ||
        !put_part(writer, event, event.end, slot_bits(SLOT_EVENT, event.record, (uint64_t)took)))
        count_dropped(writer);
}

static void put_launch(struct trace_writer *writer, uint32_t record, uint64_t number, int64_t now)
{
    struct trace_slot *slot = put(writer, now, 0, slot_bits(SLOT_LAUNCH, record, number));
    if (!slot)
        return;
    writer->launch = slot;
    writer->number_before = writer->number;
    writer->number = number;
}

void trace_gpu(uint32_t totals, uint64_t number, int64_t begin_ns, int64_t end_ns)
{
    struct trace_writer *writer = &writers[BUFFER_GPU];
    if (!trace_is_on())
        return;
    if (number)
        put_launch(writer, totals, number, end_ns);
    put_event(writer, (struct event){totals, begin_ns, end_ns},
              process.journal.header->start_monotonic_ns);
}

void trace_sample(struct trace_writer *writer, int32_t tid, uint32_t frame, uint32_t periods)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    writer->kind = BUFFER_SAMPLES;
    if (writer->tid != tid && put(writer, now, 0, slot_bits(SLOT_THREAD, 0, (uint32_t)tid)))
        writer->tid = tid;
    if (writer->tid != tid || !put_pair(writer, now, (int64_t)periods << 32 | frame))
        count_dropped(writer);
}

void *trace_reserve_in_next_block(struct trace_writer *writer, size_t bytes)
{
    if (trace_writer_is_full(writer) || !process_lock())
        return NULL;
    trace_writer_grow(writer, process_now());
    compare_clocks_if_due(); /* the buffer of the thread's events may be full */
    process_unlock();
    uint64_t *at = writer->next;
    if (at)
        writer->next = at + bytes / sizeof *at;
    return at;
}

/* Not so if the process forked during the visit. */
static bool is_own(const void *record)
{
    return (uintptr_t)record - (uintptr_t)process.journal.header < process.journal.mapping.size;
}

void trace_detached(const struct journal_node *node, int64_t begin, int64_t end)
{
    struct trace_writer *writer = &writers[BUFFER_DETACHED];
    if (!trace_is_on() || !is_own(node))
        return;
    uint64_t dropped = writer->buffer ? writer->buffer->dropped : 0;
    put_event(writer, (struct event){process_offset_of(node), begin, end}, 0);
    if (writer->buffer && writer->buffer->dropped == dropped)
        compare_clocks_if_due();
}

void trace_thread_begins(struct thread *thread)
{
    thread->trace.thread = process_offset_of(thread->shared);
    thread->trace.short_span = 0;
}

/* Returns false in a signal handler that has interrupted the same work. */
static bool begin_slow_work(struct thread *thread, int64_t now)
{
    struct trace_writer *writer = &thread->trace;
    if (writer->is_busy)
        return false;
    writer->is_busy = true;
    writer->short_span = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    int32_t tid = thread->shared->tid;
    if (writer->tid != tid && put(writer, now, 0, slot_bits(SLOT_THREAD, 0, (uint32_t)tid)))
        writer->tid = tid;
    return true;
}

static void end_slow_work(struct trace_writer *writer, uint64_t short_span)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    writer->short_span = short_span;
    writer->is_busy = false;
}

void trace_launch(uint64_t number)
{
    struct thread *thread = thread_of_caller;
    if (!trace_is_on() || !thread || thread->current == thread->root ||
        trace_writer_is_full(&thread->trace))
        return;
    /* The time matters only if the buffer turns out to be full, and is not worth a reading. */
    int64_t now = thread_node(thread, thread->current)->entered;
    now = now > thread->trace.short_base ? now : thread->trace.short_base;
    if (!begin_slow_work(thread, now))
        return;
    put_launch(&thread->trace, thread->current, number, now);
    end_slow_work(&thread->trace, 0);
}

/* Returns the recorded time at which the clocks are next to be compared. */
static int64_t keep_clocks_compared(int64_t now)
{
    int64_t pause = __atomic_load_n(&process.pause, __ATOMIC_RELAXED);
    if (pause < 0)
        return 0;
    if (now >= __atomic_load_n(&clock_due, __ATOMIC_RELAXED) - pause && process_lock()) {
        compare_clocks_if_due();
        process_unlock();
    }
    return __atomic_load_n(&clock_due, __ATOMIC_RELAXED) - pause;
}

static __attribute__((noinline)) void visit_slowly(const void *record, int64_t begin, int64_t end)
{
    struct thread *thread = thread_of_caller;
    if (!thread || !is_own(record))
        return;
    struct trace_writer *writer = &thread->trace;
    bool is_too_late = writer->buffer && writer->buffer->is_full && begin > writer->buffer->full_at;
    if (is_too_late || writer->got_no_buffer || !begin_slow_work(thread, end)) {
        count_dropped(writer);
        return;
    }
    put_event(writer, (struct event){process_offset_of(record), begin, end},
              process.journal.header->start_ticks);
    int64_t span = keep_clocks_compared(end) - end, most = INT64_C(1) << SHORT_SINCE_BITS;
    writer->short_base = end;
    end_slow_work(writer, span < 0 ? 0 : span < most ? span : most);
}

static inline void visit(const void *record, int64_t begin, int64_t end)
{
    struct thread *thread = thread_of_caller;
    if (__builtin_expect(thread != NULL, 1)) {
        struct trace_writer *writer = &thread->trace;
        uint64_t *half = writer->next;
        uint64_t took = (uint64_t)(end - begin);
        uint64_t since = (uint64_t)(end - writer->short_base);
        if (__builtin_expect(trace_slot_is_free(half) && since < writer->short_span &&
                                 took < 1 << SHORT_DURATION_BITS,
                             1)) {
            writer->next = half + 1;
            *half = slot_bits(SLOT_SHORT, (uint32_t)((const char *)record - thread->journal),
                              since << SHORT_DURATION_BITS | took);
            return;
        }
    }
    visit_slowly(record, begin, end);
}

void trace_visit(const struct journal_node *node, int64_t end)
{
    visit(node, node->entered, end);
}

void trace_event(uint32_t record, int64_t begin, int64_t end)
{
    visit((const char *)process.journal.header + record, begin, end);
}
