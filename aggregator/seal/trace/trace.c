#include "seal/trace/trace.h"

#include "model/warnings.h"
#include "seal/source.h"
#include "seal/trace/exchanges.h"

#include <stdlib.h>

static void add_tracks(struct rank_trace *rank, struct spooled_trace *trace,
                       const struct sealed_process *process)
{
    const struct journal_copy *journal = process->journal;
    static const struct schema open_schema = {.row_size = sizeof(struct open_event)};
    struct making m = {
        .rank = rank,
        .trace = trace,
        .journal = journal,
        .process = process,
        .notes = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *m.notes),
        .depths = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *m.depths),
        .end_unix_ns = trace_clock_unix_ns(rank->clock, process->end_ns),
        .launches.schema = &pair_schema,
        .open_calls.schema = &open_schema,
    };
    time_map_init(&m.times, rank->clock, journal->header, trace);
    SOURCES_CALL(sealing, name_events, &m);
    tracks_add_visits(&m);
    SOURCES_CALL(sealing, add_tracks, &m);
    exchanges_take(&m);
    time_map_destroy(&m.times);
    table_clear(&m.launches);
    table_clear(&m.open_calls);
    free(m.depths);
    free(m.notes);
}

void rank_trace_add_process(struct rank_trace *trace, const struct sealed_process *process)
{
    struct spooled_trace spooled;
    if (!spooled_open(&spooled, trace->spool, process->journal->header)) {
        trace->traceless_processes++;
    } else {
        if (!trace->store) {
            trace->store = trace_store_create(trace->writer, trace->rank);
            trace->tracks.schema = &track_schema;
        }
        add_tracks(trace, &spooled, process);
        trace->damaged |= spooled.damaged;
    }
    spooled_close(&spooled);
}

void rank_trace_finish(struct rank_trace *trace, struct profile *profile)
{
    exchanges_write(trace);
    const int64_t counts[TRACE_GAP_COUNT] = {
        [TRACE_OVER_LIMIT] = trace->over_limit, [TRACE_WITHOUT_ROOM] = trace->without_room,
        [TRACE_UNSEALED] = trace->unsealed,     [TRACE_NO_BUFFER] = trace->traceless_processes,
        [TRACE_DAMAGED] = trace->damaged,       [TRACE_LACKS_MESSAGES] = trace->lacks_exchanges,
    };
    for (int gap = 0; gap < TRACE_GAP_COUNT; gap++)
        profile_warn(profile, trace->rank, trace_gaps[gap], NULL, counts[gap]);
    if (trace->store)
        trace_store_finish(trace->store, &trace->tracks, trace->clock->quality);
    table_clear(&trace->tracks);
}
