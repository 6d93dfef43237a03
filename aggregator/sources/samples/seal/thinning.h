/* Where paths are countless, as in a deep recursion that branches, most have one sample and no two
 * ranks share them. So a process keeps only its heaviest callers, or merging would have no bound.
 */
#ifndef SOURCES_SAMPLES_SEAL_THINNING_H
#define SOURCES_SAMPLES_SEAL_THINNING_H

#include "sources/samples/seal/frames.h"
#include "sources/samples/seal/timed_calls.h"

/* Returns, for each journal_frame_number, whether that is a caller to leave out. Free it. */
bool *samples_find_rare_callers(const struct journal_copy *journal, const struct timed_calls *calls,
                                int64_t ranks);

#endif
