/* Durations that add up exactly and in any order, with their standard deviation. */
#ifndef MODEL_MOMENTS_H
#define MODEL_MOMENTS_H

#include <stdint.h>

/* Unsigned, so that the figures of a damaged file merely wrap. */
struct moments {
    unsigned __int128 count, sum_ns, squares_ns;
};

/* From the figures that a file stores. */
struct moments moments_of(int64_t count, double sum_s, double stddev_s);

void moments_add(struct moments *sum, const struct moments *more);

/* That of a sample, as the GPU vendors' tools give it; 0 for one duration. */
double moments_stddev_s(const struct moments *moments);

#endif
