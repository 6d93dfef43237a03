/* Puts the answers into a process's streams, aligns their times, and works out each call's wait. */
#ifndef SOURCES_WAITS_EXACT_SETTLING_H
#define SOURCES_WAITS_EXACT_SETTLING_H

#include "crew/conference.h"
#include "sources/waits/clocks/clocks.h"
#include "sources/waits/exact/matched.h"
#include "sources/waits/exact/sorter.h"

struct settling {
    struct conference *conference;
    const struct table *ranks; /* the process's own matched_rank, in the order of its file */
    const struct clocks *clocks;
    struct sorter *answers;
    int fd;
    bool has_failed; /* to read or write that */
};

/* Returns false if the merge has been given up. */
bool settle_streams(struct settling *settling);

#endif
