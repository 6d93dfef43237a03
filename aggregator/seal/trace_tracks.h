/* Makes tracks of one process's buffers: its threads, its detached visits and its GPU streams. */
#ifndef SEAL_TRACE_TRACKS_H
#define SEAL_TRACE_TRACKS_H

#include "seal/trace.h"

/* Writes their events to the rank's store, and adds their rows and what they lack to the rank. */
void tracks_add_process(struct rank_trace *rank, struct spooled_trace *trace,
                        const struct journal_copy *journal, const int64_t *tree_rows,
                        int64_t end_monotonic_ns);

#endif
