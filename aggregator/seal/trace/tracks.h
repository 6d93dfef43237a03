/* The making of one process's tracks: what those of threads and of sources share. One track is
 * in hand at a time, and its events gather in the rank's array. */
#ifndef SEAL_TRACE_TRACKS_H
#define SEAL_TRACE_TRACKS_H

#include "seal/journal/tables.h"
#include "seal/trace/clock.h"
#include "store/trace/writer.h"

/* The events of the track in hand. Ranks pass it on, as fresh pages cost more than the sealing. */
struct event_array {
    struct trace_event *events;
    size_t count, capacity;
};

struct rank_trace {
    /* Set these, and the rest to zeros. */
    const char *spool;
    const struct trace_clock *clock;
    int64_t deadline_ns; /* on CLOCK_MONOTONIC; what is not written by then counts as dropped */
    struct store_writer *writer;
    int64_t rank;
    struct event_array *held;

    struct trace_store *store; /* NULL until a process has a trace */
    struct table tracks;
    uint32_t flows;
    struct spooled_exchanges *exchanges; /* of the process that has most, or NULL */
    const struct sealed_rank *sealed;
    /* What is lacking, for the warnings. */
    int64_t over_limit, without_room, unsealed, traceless_processes;
    bool damaged, lacks_exchanges;
};

/* About one record of the journal. */
struct note {
    uint32_t flow; /* of a node's open visit, or of the next event of a source's record */
    uint32_t open; /* of a thread, its innermost open node; of that, the next */
    uint32_t name; /* of one that is no node: what its events have as their `node`, or 0 */
    bool is_named; /* even if as 0 */
    bool is_done;  /* of a thread */
};

/* A call that is no node, and that a thread was in at the end. */
struct open_event {
    int64_t tid, began;
    uint32_t record; /* which has a name */
};

/* Until it is written, an event's `node` is its record's place in these arrays. */
struct making {
    struct rank_trace *rank;
    struct spooled_trace *trace;
    const struct journal_copy *journal;
    const struct sealed_process *process;
    struct note *notes;
    uint8_t *depths;
    uint32_t open_detached; /* as a thread's `open` */
    struct time_map times;
    int64_t end_unix_ns;
    struct table launches;   /* pairs of a launch's number and its flow */
    struct table open_calls; /* open_event */
    struct track_row track;
    int64_t unsealed; /* of the track in hand */
};

void track_begin(struct making *m, enum track_kind kind, int64_t tid);

/* Returns whether the journal has such a record. If not, the trace counts as damaged. */
static inline bool tracks_have_record(struct making *m, uint32_t offset, unsigned type)
{
    if (offset < m->journal->size && m->journal->valid_types[offset / JOURNAL_ALIGN] == type)
        return true;
    m->trace->damaged = true;
    return false;
}

/* Lets threads' buffers have events of a record that is no node. They lie inside all others. With
 * the name 0, they are left out. */
static inline void tracks_name_record(struct making *m, uint32_t offset, uint32_t name)
{
    m->notes[offset / JOURNAL_ALIGN].name = name;
    m->notes[offset / JOURNAL_ALIGN].is_named = true;
    m->depths[offset / JOURNAL_ALIGN] = UINT8_MAX;
}

/* Returns the record whose row a visit is of, where its node has served several regions. A visit
 * that is still open has no `end`. */
uint32_t tracks_record_of_visit(const struct making *m, uint32_t node, int64_t end);

/* The event takes its record's flow. The record exists. */
void track_add_event(struct making *m, uint32_t record, int64_t begin_ns, int64_t end_ns,
                     bool is_cut);

/* Returns false, having counted it, if there is no memory for it. */
bool track_hold_event(struct making *m, struct trace_event event);
void track_note_dropped(struct making *m, int64_t count, int64_t from_unix_ns);

/* Orders and writes the events that have gathered. A track with nothing to tell is left out. */
void track_end(struct making *m);

/* The same for events that are in order. */
void track_write(struct making *m, struct trace_event *events, size_t count);

/* The tracks of threads. It finds the launches. */
void tracks_add_visits(struct making *m);

#endif
