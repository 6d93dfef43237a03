#include "seal/trace/tracks.h"

#include "journal/ticks.h"
#include "seal/trace/order.h"

#include <stdlib.h>

enum {
    EVENTS_BETWEEN_DEADLINES = 1 << 16
};

void track_begin(struct making *m, enum track_kind kind, int64_t tid)
{
    m->track = (struct track_row){kind,      m->journal->header->pid,  tid, "", NOT_KNOWN,
                                  NOT_KNOWN, .full_unix_ns = NOT_KNOWN};
}

void track_note_dropped(struct making *m, int64_t count, int64_t from_unix_ns)
{
    int64_t *total = m->trace->header.short_of_room ? &m->rank->without_room : &m->rank->over_limit;
    *total = add_counts(*total, count);
    m->track.dropped = add_counts(m->track.dropped, count);
    if (count && m->track.full_unix_ns == NOT_KNOWN)
        m->track.full_unix_ns = from_unix_ns;
}

static uint32_t stored_node(const struct making *m, uint32_t place)
{
    int64_t row = m->process->tree_rows[place];
    return row ? (uint32_t)(row - 1) : m->notes[place].name;
}

void track_write(struct making *m, struct trace_event *events, size_t count)
{
    struct rank_trace *rank = m->rank;
    size_t written = 0;
    while (written < count && clock_ns(CLOCK_MONOTONIC) < rank->deadline_ns) {
        size_t some = count - written;
        some = some < EVENTS_BETWEEN_DEADLINES ? some : EVENTS_BETWEEN_DEADLINES;
        for (size_t i = written; m->track.kind != TRACK_SAMPLES && i < written + some; i++)
            events[i].node = stored_node(m, events[i].node);
        trace_store_add(rank->store, events + written, some);
        written += some;
    }
    if (written < count)
        m->track.full_unix_ns = events[written].begin_unix_ns;
    m->unsealed += (int64_t)(count - written);
    rank->unsealed += m->unsealed;
    m->track.events = (int64_t)written;
    m->track.dropped = add_counts(m->track.dropped, m->unsealed);
    m->unsealed = 0;
    if (m->track.events || m->track.dropped)
        table_append(&rank->tracks, &m->track);
}

void track_end(struct making *m)
{
    struct event_array *held = m->rank->held;
    if (m->track.kind == TRACK_THREAD)
        order_nested(held->events, held->count, m->depths);
    else
        order_by_begin(held->events, held->count);
    track_write(m, held->events, held->count);
    held->count = 0;
}

/* Running out of memory must not end the command: other ranks are waiting. */
static bool make_room(struct event_array *held)
{
    size_t capacity = held->capacity + held->capacity / 2 + 1024;
    struct trace_event *events = reallocarray(held->events, capacity, sizeof *events);
    if (events) {
        held->events = events;
        held->capacity = capacity;
    }
    return events;
}

bool track_hold_event(struct making *m, struct trace_event event)
{
    struct event_array *held = m->rank->held;
    if (held->count == held->capacity && (m->unsealed || !make_room(held))) {
        m->unsealed++;
        return false;
    }
    held->events[held->count++] = event;
    return true;
}

uint32_t tracks_record_of_visit(const struct making *m, uint32_t node, int64_t end)
{
    if (!reuses_find(&m->process->reuses, node))
        return node;
    uint32_t record = end == NOT_KNOWN ? node : reuses_node_at_time(&m->process->reuses, node, end);
    const struct journal_reuse *reuse = reuses_find(&m->process->reuses, record);
    if (reuse)
        record = (uint32_t)((const char *)reuse - (const char *)m->journal->header);
    return record;
}

void track_add_event(struct making *m, uint32_t record, int64_t begin_ns, int64_t end_ns,
                     bool is_cut)
{
    uint32_t place = record / JOURNAL_ALIGN, flow = m->notes[place].flow;
    m->notes[place].flow = 0;
    if (m->process->tree_rows[place] || m->notes[place].name)
        track_hold_event(m,
                         (struct trace_event){begin_ns, end_ns > begin_ns ? end_ns - begin_ns : 0,
                                              flow, place, is_cut});
}
