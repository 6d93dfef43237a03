/* Seals a rank's trace: takes the tracks of each of its processes, and writes them as they come. */
#ifndef SEAL_TRACE_TRACE_H
#define SEAL_TRACE_TRACE_H

#include "seal/trace/clock.h"
#include "sources/samples/seal/tables.h"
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
    /* What is lacking, for the warnings. */
    int64_t over_limit, without_room, unsealed, traceless_processes;
    bool damaged;
};

/* Where a journal's records went in the rank's tables. */
struct trace_rows {
    const int64_t *tree_rows;
    const struct frame_place *frames; /* NULL if it was not sampled */
    const struct table *paths;
};

/* The end is that of journal_add_tables. */
void rank_trace_add_process(struct rank_trace *trace, const struct journal_copy *journal,
                            const struct trace_rows *rows, int64_t end_monotonic_ns);

/* Writes the rest, adds warnings to the rank's profile, and frees all but `held`. */
void rank_trace_finish(struct rank_trace *trace, struct profile *profile);

#endif
