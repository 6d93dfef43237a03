/* The split of one thread: what its looks have booked, the exact times of its calls, and its time
 * after the latest look, which is all that a kill leaves to be worked out. */
#ifndef SOURCES_SPLIT_THREAD_H
#define SOURCES_SPLIT_THREAD_H

#include "sources/split/tally.h"

/* Fills in the rest of a thread that has `times`. */
void thread_split(const struct tally *tally, struct thread_tally *thread);

/* Adds those of its parts to the bins of a lane. */
void thread_add_bins(const struct tally *tally, const struct thread_tally *thread, unsigned parts,
                     struct lane *lane);

/* The latest that the process or anyone else has read; its `monotonic_ns` may be 0. */
const struct process_reading *latest_reading(const struct tally *tally);

#endif
