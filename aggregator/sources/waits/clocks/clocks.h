/* Aligns the clocks of a step's nodes from its communication. A method gathers bounds in each
 * process of the crew, and the processes then agree on a map for each clock.
 *
 * A clock is a number that is the same for ranks whose times can be compared as they are. Times are
 * the nanoseconds of real time that sealing gave. Any value is safe to pass. */
#ifndef SOURCES_WAITS_CLOCKS_H
#define SOURCES_WAITS_CLOCKS_H

#include "crew/crew.h"
#include "sources/waits/clocks/bounds.h"
#include "sources/waits/clocks/map.h"

/* The clock of a rank's trace. That of its other times is in seal/node_clock.h. */
uint64_t clock_of_trace(const struct rank_row *rank);

struct clocks;

/* All processes call it together, and get the same result. Returns NULL if one of them is gone. */
struct clocks *clocks_agree(const struct crew *crew, struct clock_bounds *bounds);

/* Accepts NULL. */
void clocks_destroy(struct clocks *clocks);

/* Returns NULL for a clock that needs no correction or is not known, and if `clocks` is NULL. The
 * map lasts as long as `clocks`. */
const struct clock_map *clocks_map(const struct clocks *clocks, uint64_t clock);

/* How far apart two aligned clocks may still be: 0 for one clock, and NOT_KNOWN if nothing links
 * them, so that their times cannot be compared. */
int64_t clocks_doubt_ns(const struct clocks *clocks, uint64_t one, uint64_t other);

#endif
