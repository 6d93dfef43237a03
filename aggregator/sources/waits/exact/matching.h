/* Matches the exchanges in a step's traces, and gives each traced rank a stream of them with its
 * waits. The streams lie in the conference's scratch folder, and any process can read any of them.
 */
#ifndef SOURCES_WAITS_EXACT_MATCHING_H
#define SOURCES_WAITS_EXACT_MATCHING_H

#include "crew/conference.h"
#include "sources/waits/exact/matched.h"

struct matching;
struct clocks; /* sources/waits/clocks/ */

/* Every process of the conference calls it, and all get the same answer. Returns false if the merge
 * has been given up, or a process is gone. Otherwise it leaves NULL if no rank was traced, or if
 * there is no room for the streams. */
bool matching_create(struct conference *conference, struct matching **matching);

/* All traced ranks of the step, as matched_rank, by rank. */
const struct table *matching_ranks(const struct matching *matching);

/* Returns NULL if the rank is missing or was not traced. */
const struct matched_rank *matching_rank(const struct matching *matching, int64_t rank);

/* What brought the ranks' own times onto the streams' clock. */
const struct clocks *matching_clocks(const struct matching *matching);

/* Reads up to `count` exchanges of a rank, from its `first`. Returns how many: fewer at the
 * stream's end, or if the file cannot be read. Each call is a system call, so read in blocks. Only
 * a few files stay open. */
size_t matching_read(struct matching *matching, int64_t rank, int64_t first, size_t count,
                     struct matched *exchanges);

/* Returns the place of the rank's first exchange whose `begin_ns` is at least `time_ns`, or the
 * number of its exchanges. */
int64_t matching_seek(struct matching *matching, int64_t rank, int64_t time_ns);

/* Accepts NULL. */
void matching_destroy(struct matching *matching);

#endif
