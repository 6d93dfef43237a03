/* Neighbouring ranks taken together, so that a picture of them has a bounded size. */
#ifndef ANALYSIS_RANK_BINS_H
#define ANALYSIS_RANK_BINS_H

#include "model/profile.h"

/* They hold the ranks from `first` to `last`. A bin's edges are multiples of the width, a power of
 * two, so coarser bins are made of whole finer ones, and their edges tend to be those of nodes. */
struct rank_bins {
    int64_t first, last, width;
    size_t count;
};

/* The finest of which there are no more than `most`, which is 1 or more. */
struct rank_bins rank_bins_of(int64_t first, int64_t last, size_t most);

/* Likewise, from the lowest rank that the step selects to the highest. */
struct rank_bins step_bins(const struct profile *step, size_t most);

static inline size_t rank_bin(const struct rank_bins *bins, int64_t rank)
{
    return (size_t)(rank / bins->width - bins->first / bins->width);
}

/* Its lowest rank, and how many it has. Only the first and the last can be narrower. */
int64_t rank_bin_start(const struct rank_bins *bins, size_t bin);
int64_t rank_bin_size(const struct rank_bins *bins, size_t bin);

/* How many of those the step selects, missing or not. */
int64_t rank_bin_selected(const struct profile *step, const struct rank_bins *bins, size_t bin);

#endif
