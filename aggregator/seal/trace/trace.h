/* Seals a rank's trace: takes the tracks of each of its processes, and writes them as they come. */
#ifndef SEAL_TRACE_TRACE_H
#define SEAL_TRACE_TRACE_H

#include "seal/trace/tracks.h"

/* After sealed_process_add_tables. */
void rank_trace_add_process(struct rank_trace *trace, const struct sealed_process *process);

/* After rank_finish_tables. Writes the rest, adds warnings to the rank's profile, and frees all but
 * `held`. */
void rank_trace_finish(struct rank_trace *trace, struct profile *profile);

#endif
