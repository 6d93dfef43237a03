#include "seal/trace_tracks.h"

#include "journal/ticks.h"
#include "seal/trace_decoder.h"
#include "seal/trace_order.h"

#include <stdlib.h>

enum {
    EVENTS_BETWEEN_DEADLINES = 1 << 16
};

/* About one record of the journal. */
struct note {
    uint32_t flow;   /* of a node's open visit, or of the next operation of some totals */
    uint32_t open;   /* of a thread, its innermost open node; of that, the next */
    uint32_t stream; /* of totals: which of the process's */
    bool is_done;    /* of a thread */
};

/* Until it is written, an event's `node` is its record's place in these arrays. */
struct making {
    struct rank_trace *rank;
    struct spooled_trace *trace;
    const struct journal_copy *journal;
    const int64_t *tree_rows;
    struct note *notes;
    uint8_t *depths;
    struct time_map times;
    int64_t end_unix_ns;
    struct table launches; /* pairs of a launch's number and its flow */
    struct track_row track;
    int64_t unsealed; /* of the track in hand */
};

static void begin_track(struct making *m, enum track_kind kind, int64_t tid)
{
    m->track = (struct track_row){kind,      m->journal->header->pid,  tid, "", NOT_KNOWN,
                                  NOT_KNOWN, .full_unix_ns = NOT_KNOWN};
}

static void note_dropped(struct making *m, int64_t count, int64_t from_unix_ns)
{
    int64_t *total = m->trace->header.short_of_room ? &m->rank->without_room : &m->rank->over_limit;
    *total = add_counts(*total, count);
    m->track.dropped = add_counts(m->track.dropped, count);
    if (count && m->track.full_unix_ns == NOT_KNOWN)
        m->track.full_unix_ns = from_unix_ns;
}

static void write_track(struct making *m, struct trace_event *events, size_t count)
{
    struct rank_trace *rank = m->rank;
    size_t written = 0;
    while (written < count && clock_ns(CLOCK_MONOTONIC) < rank->deadline_ns) {
        size_t some = count - written;
        some = some < EVENTS_BETWEEN_DEADLINES ? some : EVENTS_BETWEEN_DEADLINES;
        for (size_t i = written; i < written + some; i++)
            events[i].node = (uint32_t)(m->tree_rows[events[i].node] - 1);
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

static void end_track(struct making *m)
{
    struct rank_trace *rank = m->rank;
    if (m->track.kind == TRACK_THREAD)
        order_nested(rank->events, rank->count, m->depths);
    else
        order_by_begin(rank->events, rank->count);
    write_track(m, rank->events, rank->count);
    rank->count = 0;
}

/* Running out of memory must not end the command: other ranks are waiting. */
static bool make_room(struct rank_trace *rank)
{
    size_t capacity = rank->capacity + rank->capacity / 2 + 1024;
    struct trace_event *events = reallocarray(rank->events, capacity, sizeof *events);
    if (events) {
        rank->events = events;
        rank->capacity = capacity;
    }
    return events;
}

static void add_event(struct making *m, uint32_t record, int64_t begin_ns, int64_t end_ns,
                      bool is_cut)
{
    struct rank_trace *rank = m->rank;
    uint32_t place = record / JOURNAL_ALIGN, flow = m->notes[place].flow;
    m->notes[place].flow = 0;
    if (rank->count == rank->capacity && (m->unsealed || !make_room(rank)))
        m->unsealed++;
    else if (m->tree_rows[place])
        rank->events[rank->count++] = (struct trace_event){
            begin_ns, end_ns > begin_ns ? end_ns - begin_ns : 0, flow, place, is_cut};
}

static bool has_record(struct making *m, uint32_t offset, enum journal_type type)
{
    bool exists =
        offset < m->journal->size && m->journal->valid_types[offset / JOURNAL_ALIGN] == type;
    m->trace->damaged |= !exists;
    return exists;
}

/* A visit that is still open has no `end`. */
static void add_visit(struct making *m, uint32_t node, int64_t begin, int64_t end)
{
    int64_t lost = m->trace->header.lost_pause;
    if (begin < m->journal->header->start_ticks) /* it began before a fork */
        return;
    if (lost && begin >= lost) {
        note_dropped(m, 1, time_map_unix_ns(&m->times, lost, false));
        return;
    }
    bool is_cut = end == NOT_KNOWN || (lost && end > lost);
    int64_t begin_ns = time_map_unix_ns(&m->times, begin, true);
    add_event(m, node, begin_ns,
              end == NOT_KNOWN ? m->end_unix_ns
                               : time_map_unix_ns(&m->times, is_cut ? lost : end, false),
              is_cut);
}

static void add_launch(struct making *m, const struct trace_item *item)
{
    uint32_t *flow = &m->notes[item->record / JOURNAL_ALIGN].flow;
    if (!*flow && m->rank->flows < UINT32_MAX)
        *flow = ++m->rank->flows;
    table_append(&m->launches, &(struct pair){(int64_t)item->number, *flow});
}

/* Returns the last event, and leaves the last track in hand. */
static struct trace_item add_visits(struct making *m, struct trace_decoder *decoder)
{
    struct trace_item item, last = {0};
    bool is_thread = m->track.kind == TRACK_THREAD;
    decoder->origin = bounded_time(m->journal->header->start_ticks);
    while (decoder_next(decoder, &item)) {
        if (item.is_thread && is_thread) {
            end_track(m);
            begin_track(m, TRACK_THREAD, (int64_t)item.number);
        } else if (has_record(m, item.record, RECORD_NODE)) {
            if (item.is_launch)
                add_launch(m, &item);
            if (item.is_event) {
                add_visit(m, item.record, item.begin, item.end);
                last = item;
            }
        }
    }
    const struct trace_buffer *head = &decoder->buffer.head;
    note_dropped(m, count_of(head->dropped),
                 head->is_full ? time_map_unix_ns(&m->times, head->full_at, false) : NOT_KNOWN);
    return last;
}

/* Ends a thread's last track with the visits that the journal shows as open. */
static void end_thread(struct making *m, uint32_t offset, struct trace_item last)
{
    const struct journal_thread *thread = journal_record_at(m->journal, offset, RECORD_THREAD);
    struct note *note = thread ? &m->notes[offset / JOURNAL_ALIGN] : NULL;
    if (note && !note->is_done) {
        note->is_done = true;
        if (m->track.tid != thread->tid && note->open) {
            end_track(m);
            begin_track(m, TRACK_THREAD, thread->tid);
        }
        for (uint32_t at = note->open; at; at = m->notes[at / JOURNAL_ALIGN].open) {
            const struct journal_node *node = journal_record_at(m->journal, at, RECORD_NODE);
            if (at != last.record || node->entered != last.begin) /* killed while it was ending */
                add_visit(m, at, node->entered, NOT_KNOWN);
        }
    }
    end_track(m);
}

static void note_nodes(struct making *m)
{
    int64_t pause = m->journal->header->pause;
    const struct journal_node *node;
    for (uint32_t at = 0; (node = journal_next(m->journal, &at, RECORD_NODE));) {
        m->depths[at / JOURNAL_ALIGN] = (uint8_t)node->depth;
        bool began_in_last_pause =
            pause < 0 && node->uncounted && bounded_time(node->entered) + pause >= 0;
        if (node->ticks >= 0 || node->kind == NODE_ROOT || began_in_last_pause)
            continue;
        while (node->kind != NODE_ROOT)
            node = journal_record_at(m->journal, node->parent, RECORD_NODE);
        m->notes[at / JOURNAL_ALIGN].open = m->notes[node->parent / JOURNAL_ALIGN].open;
        m->notes[node->parent / JOURNAL_ALIGN].open = at;
    }
}

static void add_threads(struct making *m)
{
    /* The chain runs from the newest thread, and the first is to come first. */
    struct table chain = {.schema = &pair_schema};
    struct spooled_buffer buffer;
    for (uint32_t block = m->trace->header.buffers[BUFFER_THREAD];
         spooled_buffer_open(&buffer, m->trace, block); block = buffer.head.older_thread)
        table_append(&chain, &(struct pair){block});
    while (chain.count) {
        uint32_t block = (uint32_t)((const struct pair *)table_row(&chain, --chain.count))->first;
        struct trace_decoder decoder = {0};
        m->trace->was_read[block] = false;
        spooled_buffer_open(&decoder.buffer, m->trace, block);
        begin_track(m, TRACK_THREAD, NOT_KNOWN);
        struct trace_item last = add_visits(m, &decoder);
        end_thread(m, decoder.buffer.head.thread, last);
    }
    table_clear(&chain);

    for (uint32_t at = 0; journal_next(m->journal, &at, RECORD_THREAD);) {
        begin_track(m, TRACK_THREAD, NOT_KNOWN);
        end_thread(m, at, (struct trace_item){0});
    }
    begin_track(m, TRACK_THREAD, NOT_KNOWN);
    note_dropped(m, count_of(m->trace->header.unbuffered), NOT_KNOWN);
    end_track(m);
}

static void add_detached(struct making *m)
{
    struct trace_decoder decoder = {0};
    spooled_buffer_open(&decoder.buffer, m->trace, m->trace->header.buffers[BUFFER_DETACHED]);
    begin_track(m, TRACK_DETACHED, NOT_KNOWN);
    add_visits(m, &decoder);
    end_track(m);
}

/* The totals of one stream, or until they are folded, one record of those. */
struct stream {
    uint32_t device, totals;
    int64_t stream, operations;
};

static int compare_streams(const void *first, const void *second)
{
    const struct stream *a = first, *b = second;
    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->stream, b->stream);
}

static struct table list_streams(struct making *m)
{
    static const struct schema schema = {.row_size = sizeof(struct stream)};
    struct table all = {.schema = &schema}, streams = all;
    const struct journal_gpu_totals *totals;
    for (uint32_t at = 0; (totals = journal_next(m->journal, &at, RECORD_GPU_TOTALS));)
        table_append(&all,
                     &(struct stream){totals->device, at, totals->stream, count_of(totals->count)});
    table_sort(&all, compare_streams);
    struct stream *last = NULL;
    FOR_EACH_ROW (const struct stream, one, &all) {
        if (last && compare_streams(last, one) == 0)
            last->operations = add_counts(last->operations, one->operations);
        else
            last = table_append(&streams, one);
        m->notes[one->totals / JOURNAL_ALIGN].stream = (uint32_t)streams.count - 1;
    }
    table_clear(&all);
    return streams;
}

static int compare_launches(const void *first, const void *second)
{
    return COMPARE(((const struct pair *)first)->first, ((const struct pair *)second)->first);
}

static uint32_t flow_of(const struct making *m, uint64_t number)
{
    const struct pair *launch = m->launches.count
                                    ? bsearch(&(struct pair){(int64_t)number}, m->launches.rows,
                                              m->launches.count, sizeof *launch, compare_launches)
                                    : NULL;
    return launch ? (uint32_t)launch->second : 0;
}

/* Returns when the buffer was full, or NOT_KNOWN. */
static int64_t add_operations(struct making *m)
{
    const struct trace_clock *clock = m->rank->clock;
    struct trace_decoder decoder = {.origin = bounded_time(m->journal->header->start_monotonic_ns)};
    struct trace_item item;
    spooled_buffer_open(&decoder.buffer, m->trace, m->trace->header.buffers[BUFFER_GPU]);
    table_sort(&m->launches, compare_launches);
    while (decoder_next(&decoder, &item)) {
        if (!has_record(m, item.record, RECORD_GPU_TOTALS))
            continue;
        if (item.is_launch)
            m->notes[item.record / JOURNAL_ALIGN].flow = flow_of(m, item.number);
        if (item.is_event)
            add_event(m, item.record, trace_clock_unix_ns(clock, item.begin),
                      trace_clock_unix_ns(clock, item.end), false);
    }
    m->rank->unsealed += m->unsealed;
    m->unsealed = 0;
    const struct trace_buffer *head = &decoder.buffer.head;
    return head->is_full ? trace_clock_unix_ns(clock, head->full_at) : NOT_KNOWN;
}

static int compare_by_stream(const void *first, const void *second, void *notes)
{
    const struct trace_event *a = first, *b = second;
    const struct note *all = notes;
    return COMPARE(all[a->node].stream, all[b->node].stream);
}

/* All streams share a buffer. What each has lost is what its totals have beyond its events. */
static void add_streams(struct making *m)
{
    struct rank_trace *rank = m->rank;
    struct table streams = list_streams(m);
    int64_t full_unix_ns = add_operations(m);
    if (streams.count > 1 && rank->count)
        qsort_r(rank->events, rank->count, sizeof *rank->events, compare_by_stream, m->notes);
    for (size_t i = 0, first = 0, end = 0; i < streams.count; i++, first = end) {
        const struct stream *stream = table_row(&streams, i);
        const struct journal_gpu_device *device =
            journal_record_at(m->journal, stream->device, RECORD_GPU_DEVICE);
        while (end < rank->count && m->notes[rank->events[end].node].stream == i)
            end++;
        begin_track(m, TRACK_STREAM, NOT_KNOWN);
        m->track.backend = device->backend;
        m->track.device = device->index;
        m->track.stream = stream->stream;
        if (stream->operations > (int64_t)(end - first))
            note_dropped(m, stream->operations - (int64_t)(end - first), full_unix_ns);
        struct trace_event *events = end > first ? rank->events + first : NULL;
        order_by_begin(events, end - first);
        write_track(m, events, end - first);
    }
    rank->count = 0;
    table_clear(&streams);
}

void tracks_add_process(struct rank_trace *rank, struct spooled_trace *trace,
                        const struct journal_copy *journal, const int64_t *tree_rows,
                        int64_t end_monotonic_ns)
{
    struct making m = {
        .rank = rank,
        .trace = trace,
        .journal = journal,
        .tree_rows = tree_rows,
        .notes = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *m.notes),
        .depths = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *m.depths),
        .end_unix_ns = trace_clock_unix_ns(rank->clock, end_monotonic_ns),
        .launches.schema = &pair_schema,
    };
    time_map_init(&m.times, rank->clock, journal->header, trace);
    note_nodes(&m);
    add_threads(&m);
    add_detached(&m);
    add_streams(&m);
    time_map_destroy(&m.times);
    table_clear(&m.launches);
    free(m.depths);
    free(m.notes);
}
