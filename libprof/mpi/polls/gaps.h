/* What a loop that only waits may do between its polls, beside sleeping: it may yield, and read a
 * clock for its timeout. These calls are too frequent to wrap in every program. */
#ifndef MPI_POLLS_GAPS_H
#define MPI_POLLS_GAPS_H

#include <stdint.h>

extern __thread uint32_t poll_gaps_clock_reads __attribute__((visibility("hidden")));

/* From now on yields are naps (see core/naps.h) and reads are counted, in the objects that hold
 * these two addresses and in all that were loaded before. Only the first call in a process does
 * anything. Keeps errno. */
void poll_gaps_watch(uintptr_t caller, uintptr_t library);

#endif
