/* Puts the charges on one process's ranks down to their regions, functions and calls. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_BLAME_H
#define SOURCES_WAITS_EXACT_CHAINS_BLAME_H

#include "sources/waits/exact/chains/costs.h"
#include "sources/waits/found.h"

/* Start it as {0}. */
struct blame {
    struct sums causes;     /* by rank, place and site: caused, passed on, and in turn */
    struct sums functions;  /* by those and function: the late rank's time, and the waiters' */
    struct sums path_work;  /* by rank and region */
    struct sums path_calls; /* by rank, and with a row of its tree for a place */
};

/* Returns false if the merge has been given up. */
bool blame_add(struct blame *blame, struct conference *conference, struct histories *histories,
               struct pages *charges);

/* Call it once all charges have been added. */
void blame_finish(struct blame *blame);

/* Adds a rank's causes and its part of the path. */
void blame_find(const struct blame *blame, const struct profile *rank, struct found *found);

void blame_destroy(struct blame *blame);

#endif
