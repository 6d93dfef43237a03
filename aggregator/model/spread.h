/* Builds a time's spread over ranks, the same in whatever order they come. Until spread_finish, its
 * `min` and `max` are nanoseconds. */
#ifndef MODEL_SPREAD_H
#define MODEL_SPREAD_H

#include "model/rows.h"

#include <math.h>

static inline void spread_widen(struct spread *spread, double min, double max, int64_t max_rank,
                                bool is_first)
{
    if (is_first || min < spread->min)
        spread->min = min;
    if (is_first || max > spread->max || (max == spread->max && max_rank < spread->max_rank)) {
        spread->max = max;
        spread->max_rank = max_rank;
    }
}

static inline void spread_add(struct spread *spread, const struct spread *more, bool is_first)
{
    spread_widen(spread, more->min, more->max, more->max_rank, is_first);
    spread->sum_ns += more->sum_ns;
}

static inline void spread_add_ns(struct spread *spread, int64_t nanoseconds, int64_t rank,
                                 bool is_first)
{
    spread_widen(spread, (double)nanoseconds, (double)nanoseconds, rank, is_first);
    spread->sum_ns += nanoseconds;
}

/* A rank that was measured, and is not among those that were added, had no such time. */
static inline void spread_finish(struct spread *spread, int64_t added_ranks, int64_t measured_ranks)
{
    spread->min = added_ranks < measured_ranks ? 0 : spread->min / 1e9;
    spread->max /= 1e9;
    spread->sum = (double)spread->sum_ns / 1e9;
    double mean = (double)spread->sum_ns / (double)measured_ranks / 1e9;
    spread->mean = fmin(fmax(mean, spread->min), spread->max); /* against rounding */
}

#endif
