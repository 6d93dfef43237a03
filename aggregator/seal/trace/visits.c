/* The tracks of a process's threads, and the one of its detached visits. */
#include "seal/trace/decoder.h"
#include "seal/trace/tracks.h"

/* The record takes over what is noted of the node. */
static uint32_t record_of_visit(struct making *m, uint32_t node, int64_t end)
{
    uint32_t record = tracks_record_of_visit(m, node, end);
    if (record == node)
        return node;
    m->depths[record / JOURNAL_ALIGN] = m->depths[node / JOURNAL_ALIGN];
    m->notes[record / JOURNAL_ALIGN].flow = m->notes[node / JOURNAL_ALIGN].flow;
    m->notes[node / JOURNAL_ALIGN].flow = 0;
    return record;
}

/* A visit that is still open has no `end`. */
static void add_visit(struct making *m, uint32_t node, int64_t begin, int64_t end)
{
    int64_t lost = m->trace->header.lost_pause;
    if (begin < m->journal->header->start_ticks) /* it began before a fork */
        return;
    if (lost && begin >= lost) {
        track_note_dropped(m, 1, time_map_unix_ns(&m->times, lost, false));
        return;
    }
    bool is_cut = end == NOT_KNOWN || (lost && end > lost);
    int64_t begin_ns = time_map_unix_ns(&m->times, begin, true);
    track_add_event(m, record_of_visit(m, node, end), begin_ns,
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

static bool is_named(const struct making *m, uint32_t record)
{
    return record < m->journal->size && m->notes[record / JOURNAL_ALIGN].is_named;
}

/* Returns the last event, and leaves the last track in hand. */
static struct trace_item add_visits(struct making *m, struct trace_decoder *decoder)
{
    struct trace_item item, last = {0};
    bool is_thread = m->track.kind == TRACK_THREAD;
    decoder->origin = bounded_time(m->journal->header->start_ticks);
    while (decoder_next(decoder, &item)) {
        if (item.is_thread && is_thread) {
            track_end(m);
            track_begin(m, TRACK_THREAD, (int64_t)item.number);
        } else if (is_named(m, item.record) || tracks_have_record(m, item.record, RECORD_NODE)) {
            if (item.is_launch)
                add_launch(m, &item);
            if (item.is_event) {
                add_visit(m, item.record, item.begin, item.end);
                last = item;
            }
        }
    }
    const struct trace_buffer *head = &decoder->buffer.head;
    track_note_dropped(m, count_of(head->dropped),
                       head->is_full ? time_map_unix_ns(&m->times, head->full_at, false)
                                     : NOT_KNOWN);
    return last;
}

static void add_open_visits(struct making *m, uint32_t innermost, struct trace_item last)
{
    for (uint32_t at = innermost; at; at = m->notes[at / JOURNAL_ALIGN].open) {
        const struct journal_node *node = journal_record_at(m->journal, at, RECORD_NODE);
        if (at != last.record || node->entered != last.begin) /* or killed while it was ending */
            add_visit(m, at, node->entered, NOT_KNOWN);
    }
}

static const struct open_event *open_call_of(const struct making *m, int64_t tid)
{
    FOR_EACH_ROW (const struct open_event, call, &m->open_calls)
        if (call->tid == tid)
            return call;
    return NULL;
}

/* Ends a thread's last track with the visits that the journal shows as open. */
static void end_thread(struct making *m, uint32_t offset, struct trace_item last)
{
    const struct journal_thread *thread = journal_record_at(m->journal, offset, RECORD_THREAD);
    struct note *note = thread ? &m->notes[offset / JOURNAL_ALIGN] : NULL;
    if (note && !note->is_done) {
        note->is_done = true;
        const struct open_event *call = open_call_of(m, thread->tid);
        if (m->track.tid != thread->tid && (note->open || call)) {
            track_end(m);
            track_begin(m, TRACK_THREAD, thread->tid);
        }
        add_open_visits(m, note->open, last);
        if (call && call->began != last.begin)
            add_visit(m, call->record, call->began, NOT_KNOWN);
    }
    track_end(m);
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
        bool is_detached = node->kind == NODE_DETACHED;
        while (node->kind != NODE_ROOT)
            node = journal_record_at(m->journal, node->parent, RECORD_NODE);
        uint32_t *list =
            is_detached ? &m->open_detached : &m->notes[node->parent / JOURNAL_ALIGN].open;
        m->notes[at / JOURNAL_ALIGN].open = *list;
        *list = at;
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
        track_begin(m, TRACK_THREAD, NOT_KNOWN);
        struct trace_item last = add_visits(m, &decoder);
        end_thread(m, decoder.buffer.head.thread, last);
    }
    table_clear(&chain);

    for (uint32_t at = 0; journal_next(m->journal, &at, RECORD_THREAD);) {
        track_begin(m, TRACK_THREAD, NOT_KNOWN);
        end_thread(m, at, (struct trace_item){0});
    }
    track_begin(m, TRACK_THREAD, NOT_KNOWN);
    track_note_dropped(m, count_of(m->trace->header.unbuffered), NOT_KNOWN);
    track_end(m);
}

static void add_detached(struct making *m)
{
    struct trace_decoder decoder = {0};
    spooled_buffer_open(&decoder.buffer, m->trace, m->trace->header.buffers[BUFFER_DETACHED]);
    track_begin(m, TRACK_DETACHED, NOT_KNOWN);
    add_open_visits(m, m->open_detached, add_visits(m, &decoder));
    track_end(m);
}

void tracks_add_visits(struct making *m)
{
    note_nodes(m);
    add_threads(m);
    add_detached(m);
}
