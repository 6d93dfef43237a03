/* Places the clocks on the common one. It starts from a typical clock, and takes next the one that
 * is best linked to those that it has placed. */
#ifndef SOURCES_WAITS_CLOCKS_PLACING_H
#define SOURCES_WAITS_CLOCKS_PLACING_H

#include "sources/waits/clocks/map.h"

struct placed_clock {
    uint64_t id;
    int64_t group;           /* the row of the first clock that it is linked to, however remotely */
    int64_t parent;          /* the row of the clock that it was placed by, or NOT_KNOWN */
    double doubt_ns;         /* against its parent */
    double doubt_to_root_ns; /* against the first clock of its group */
    struct clock_map map;
};

extern const struct schema placed_clock_schema;

/* Appends a placed_clock for each of what clock_bounds_finish gave. */
void clocks_place(const struct table *bounded, struct table *placed);

#endif
