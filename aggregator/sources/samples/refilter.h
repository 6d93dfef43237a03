/* For tables whose selected rows are merged again, rank by rank. */
#ifndef SOURCES_SAMPLES_REFILTER_H
#define SOURCES_SAMPLES_REFILTER_H

#include "model/merging.h"

/* Gets one rank's selected rows, which may be none. They still point into the tables of `whole`,
 * but for their regions. */
typedef void refiltered_rank(void *merge, const struct profile *whole, struct table *rows);

/* `table` is one of the whole step's, and its rows have their region at `region_at`. */
int refilter_ranks(const struct narrowing *narrowing, const struct table *table, size_t region_at,
                   refiltered_rank *add, void *merge, struct error *error);

#endif
