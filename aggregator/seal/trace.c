#include "seal/trace.h"

#include "seal/trace_tracks.h"

#include <stdlib.h>

void rank_trace_add_process(struct rank_trace *trace, const struct journal_copy *journal,
                            const int64_t *tree_rows, int64_t end_monotonic_ns)
{
    struct spooled_trace spooled;
    if (!spooled_open(&spooled, trace->spool, journal->header)) {
        trace->traceless_processes++;
    } else {
        if (!trace->store) {
            trace->store = trace_store_create(trace->writer, trace->rank);
            trace->tracks.schema = &track_schema;
        }
        tracks_add_process(trace, &spooled, journal, tree_rows, end_monotonic_ns);
        trace->damaged |= spooled.damaged;
    }
    spooled_close(&spooled);
}

void rank_trace_finish(struct rank_trace *trace, struct profile *profile)
{
    const struct warning_row warnings[] = {
        {trace->rank,
         "the trace was full, so it lacks a later event, which the totals do have; raise "
         "limits.trace, or leave calls or regions out",
         trace->over_limit},
        {trace->rank,
         "the trace lacks a later event, as the spool's file system or the process's limit on file "
         "size or address space left less room than limits.trace",
         trace->without_room},
        {trace->rank,
         "the trace lacks an event, as sealing ran out of time or memory; lower limits.trace, or "
         "trace fewer costly_ranks",
         trace->unsealed},
        {trace->rank, "a process has no trace, as the spool had no room for it",
         trace->traceless_processes},
        {trace->rank, "the trace was damaged, and some events were left out", trace->damaged},
    };
    for (size_t i = 0; i < LENGTH_OF(warnings); i++)
        if (warnings[i].count)
            table_append(&profile->warnings, &warnings[i]);
    if (trace->store)
        trace_store_finish(trace->store, &trace->tracks, trace->clock->quality);
    table_clear(&trace->tracks);
    free(trace->events);
}
