/* Reads a process's traces. It writes each rank's stream, still with no partners and on the rank's
 * own clock, and offers each exchange. */
#ifndef SOURCES_WAITS_EXACT_OFFERING_H
#define SOURCES_WAITS_EXACT_OFFERING_H

#include "crew/conference.h"
#include "sources/waits/clocks/clocks.h"
#include "sources/waits/exact/matched.h"
#include "sources/waits/exact/shuffle.h"

struct offering {
    struct conference *conference;
    struct shuffle *offers;
    int pairers; /* the first so many processes get the offers */
    struct clock_bounds *bounds;
    struct table *ranks; /* gets a matched_rank for each, in the order of the file */
    int fd;              /* of the streams */
    int64_t rows;        /* that it has */
    bool has_failed;     /* to write them */
};

/* Returns false if the merge has been given up. */
bool offer_traces(struct offering *offering);

#endif
