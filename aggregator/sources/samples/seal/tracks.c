/* The tracks of a process's samples. Each frame that stays on a thread's path from one sample to
 * the next is one event. */
#include "sources/samples/seal/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

struct stack {
    struct making *making;
    const struct frame_place *places;
    const struct table *path_rows;
    int64_t end_ns; /* of the last sample */
    size_t depth;
    int64_t paths[MOST_PATH_DEPTH], wanted[MOST_PATH_DEPTH];
    size_t events[MOST_PATH_DEPTH];
};

static void close_from(struct stack *stack, size_t depth)
{
    struct trace_event *events = stack->making->rank->held->events;
    while (stack->depth > depth) {
        struct trace_event *event = &events[stack->events[--stack->depth]];
        event->duration_ns = stack->end_ns - event->begin_unix_ns;
    }
}

/* A sample stands for the CPU time before it. A longer gap is time that the thread spent asleep. */
static void add_sample(struct stack *stack, int64_t path, int64_t end_ns, int64_t span_ns,
                       int64_t slack_ns)
{
    struct making *m = stack->making;
    size_t depth = 0, kept = 0;
    for (; path != NOT_KNOWN; path = path_at(stack->path_rows, path)->key.parent)
        stack->wanted[depth++] = path;
    bool follows = stack->depth && end_ns - span_ns <= stack->end_ns + slack_ns;
    while (follows && kept < depth && kept < stack->depth &&
           stack->paths[kept] == stack->wanted[depth - 1 - kept])
        kept++;
    close_from(stack, kept);
    int64_t begin_ns =
        follows || end_ns - span_ns < stack->end_ns ? stack->end_ns : end_ns - span_ns;
    stack->end_ns = end_ns > begin_ns ? end_ns : begin_ns + 1;
    for (; stack->depth < depth; stack->depth++) {
        stack->paths[stack->depth] = stack->wanted[depth - 1 - stack->depth];
        stack->events[stack->depth] = m->rank->held->count;
        if (!track_hold_event(
                m, (struct trace_event){begin_ns, .node = (uint32_t)stack->paths[stack->depth]}))
            break;
    }
}

static void end_track(struct stack *stack)
{
    struct event_array *held = stack->making->rank->held;
    close_from(stack, 0);
    track_write(stack->making, held->events, held->count);
    held->count = 0;
}

static void add_slot(struct stack *stack, struct trace_slot slot)
{
    /* A timer fires only at the kernel's ticks, which may be this far apart. */
    const int64_t longest_tick_ns = 10000000;
    struct making *m = stack->making;
    const struct journal_header *header = m->journal->header;
    const struct trace_clock *clock = m->rank->clock;
    if (slot_kind(slot.bits) == SLOT_THREAD) {
        end_track(stack);
        track_begin(m, TRACK_SAMPLES, (int64_t)slot_value(slot.bits));
        stack->end_ns = trace_clock_unix_ns(clock, header->start_monotonic_ns);
    } else if (slot_kind(slot.bits) == SLOT_PAIR) {
        uint64_t both = (uint64_t)slot_second(slot.bits);
        const struct frame_place *place =
            &stack->places[journal_frame_number(m->journal, (uint32_t)both)];
        m->trace->damaged |= !place->is_known;
        if (place->is_known)
            add_sample(stack, place->path, trace_clock_unix_ns(clock, slot.time),
                       (int64_t)(both >> 32) * header->sample_period_ns,
                       header->sampler == SAMPLER_ON_TIMER ? longest_tick_ns
                                                           : header->sample_period_ns);
    }
}

void samples_add_tracks(struct making *m, const struct frame_place *places)
{
    struct stack *stack = xcalloc(1, sizeof *stack);
    struct spooled_buffer buffer;
    const struct trace_slot *slots;
    stack->making = m;
    stack->places = places;
    stack->path_rows = &call_paths_in(m->process->rank->profile)->paths;
    for (uint32_t block = m->trace->header.sample_buffer;
         spooled_buffer_open(&buffer, m->trace, block); block = buffer.head.older_thread) {
        track_begin(m, TRACK_SAMPLES, NOT_KNOWN);
        for (size_t count; (count = spooled_buffer_next(&buffer, &slots));)
            for (size_t i = 0; i < count; i++)
                add_slot(stack, slots[i]);
        track_note_dropped(m, count_of(buffer.head.dropped),
                           buffer.head.is_full
                               ? trace_clock_unix_ns(m->rank->clock, buffer.head.full_at)
                               : NOT_KNOWN);
        end_track(stack);
    }
    free(stack);
}
