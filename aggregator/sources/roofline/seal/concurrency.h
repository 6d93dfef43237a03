/* How many threads and processes of a rank ran a piece of code side by side. */
#ifndef SOURCES_ROOFLINE_SEAL_CONCURRENCY_H
#define SOURCES_ROOFLINE_SEAL_CONCURRENCY_H

#include "sources/roofline/seal/tables.h"

/* Sets `processes` in the work of one rank's processes. */
void processes_share_code(struct counted_process *processes, size_t count);

/* After that: the most threads, over all of them, that a fair share of the rank's time had. */
double processes_threads(const struct counted_process *processes, size_t count);

#endif
