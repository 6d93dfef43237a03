/* The split of each region's own time. */
#ifndef SOURCES_SPLIT_REGIONS_H
#define SOURCES_SPLIT_REGIONS_H

#include "sources/split/tally.h"

/* A row whose blocked time may turn out to be a wait for other processes. */
struct blocked_region {
    size_t row;
    double from, to; /* its longest time off the CPU */
};

/* Appends the rows of a process whose threads have their splits, and notes their spinning. */
void regions_add_rows(const struct tally *tally, struct table *blocked_regions);

/* `before` is the rank's lane while its waits were all blocked time, and `after` once they have
 * been explained. */
void regions_explain_waits(struct profile *rank, const struct table *blocked_regions,
                           const struct lane *before, const struct lane *after);

#endif
