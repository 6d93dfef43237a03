/* Neighbouring ranks taken together, so that a picture of them has a bounded size. */
#ifndef ANALYSIS_RANK_BINS_H
#define ANALYSIS_RANK_BINS_H

#include <stddef.h>
#include <stdint.h>

/* Bin i has the ranks from i * width. The width is a power of two, so coarser bins are made of
 * whole finer ones, and their edges tend to be those of nodes. */
struct rank_bins {
    int64_t ranks, width;
    size_t count;
};

/* The finest of which there are no more than `most`, which is 1 or more. */
static inline struct rank_bins rank_bins_of(int64_t ranks, size_t most)
{
    int64_t width = 1;
    while (width * (int64_t)most < ranks)
        width *= 2;
    return (struct rank_bins){ranks, width, (size_t)((ranks + width - 1) / width)};
}

static inline size_t rank_bin(const struct rank_bins *bins, int64_t rank)
{
    return (size_t)(rank / bins->width);
}

/* Only the last can have fewer ranks than the width. */
static inline int64_t rank_bin_size(const struct rank_bins *bins, size_t bin)
{
    int64_t rest = bins->ranks - (int64_t)bin * bins->width;
    return rest < bins->width ? rest : bins->width;
}

#endif
