/* The rows of a step's tree that matter most, and how their time is spread over the ranks. */
#ifndef ANALYSIS_TREE_SPREAD_H
#define ANALYSIS_TREE_SPREAD_H

#include "analysis/rank_bins.h"
#include "model/profile.h"
#include "util/error.h"

struct spread_limits {
    size_t rows, bins;
    size_t rows_to_read; /* of `rank_trees`, roughly */
};

/* Means over the bin's instrumented ranks that were read; NaN if there is none. */
struct spread_cell {
    double time_s, mpi_s;
};

struct tree_spread {
    /* Each row's place by falling time on the rank with most. A row never comes before its parent,
     * so the rows before any place form a tree. */
    size_t *places;
    size_t row_count; /* the first places, which have cells; 0 if the file has no `rank_trees` */
    struct rank_bins bins;
    int64_t sampled;           /* how many ranks were read in the middle of each bin */
    struct spread_cell *cells; /* [place * bins.count + bin] */
};

/* It reads the ranks' rows in bounded memory. Destroy the result even if this fails. */
int tree_spread_create(const struct profile *step, struct spread_limits limits,
                       struct tree_spread *spread, struct error *error);
void tree_spread_destroy(struct tree_spread *spread);

#endif
