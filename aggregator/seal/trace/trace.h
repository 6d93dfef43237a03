/* Seals a rank's trace: takes the tracks of each of its processes, and writes them as they come. */
#ifndef SEAL_TRACE_TRACE_H
#define SEAL_TRACE_TRACE_H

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
    /* What is lacking, for the warnings. */
    int64_t over_limit, without_room, unsealed, traceless_processes;
    bool damaged;
};

/* After sealed_process_add_tables. */
void rank_trace_add_process(struct rank_trace *trace, const struct sealed_process *process);

/* Writes the rest, adds warnings to the rank's profile, and frees all but `held`. */
void rank_trace_finish(struct rank_trace *trace, struct profile *profile);

#endif
