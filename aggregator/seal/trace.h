/* Seals a rank's trace: takes the tracks of each of its processes, and writes them as they come. */
#ifndef SEAL_TRACE_H
#define SEAL_TRACE_H

#include "seal/journal_reader.h"
#include "seal/trace_clock.h"
#include "store/trace_writer.h"

struct rank_trace {
    /* Set these, and the rest to zeros. */
    const char *spool;
    const struct trace_clock *clock;
    int64_t deadline_ns; /* on CLOCK_MONOTONIC; what is not written by then counts as dropped */
    struct store_writer *writer;
    int64_t rank;

    struct trace_store *store; /* NULL until a process has a trace */
    struct table tracks;
    uint32_t flows;
    /* The events of the track in hand. */
    struct trace_event *events;
    size_t count, capacity;
    /* What is lacking, for the warnings. */
    int64_t over_limit, without_room, unsealed, traceless_processes;
    bool damaged;
};

/* `tree_rows` and the end are those of journal_add_tables. */
void rank_trace_add_process(struct rank_trace *trace, const struct journal_copy *journal,
                            const int64_t *tree_rows, int64_t end_monotonic_ns);

/* Writes the rest, adds warnings to the rank's profile, and frees all. */
void rank_trace_finish(struct rank_trace *trace, struct profile *profile);

#endif
