/* Gives every process of a crew what all of them have. All call these together, and they return
 * false if one of them is gone. */
#ifndef SOURCES_WAITS_SAMPLED_POOLING_H
#define SOURCES_WAITS_SAMPLED_POOLING_H

#include "crew/crew.h"

/* Reduces to the leader. Each other member then forgets what it has, and absorbs the leader's. */
bool pool_all(const struct crew *crew, const struct reduction *reduction,
              void (*forget)(void *context));

/* Adds up each of `count` numbers over the members. A sum that is too large wraps around. */
bool pool_sums(const struct crew *crew, int64_t *sums, size_t count);

static inline void add_wrapping(int64_t *sum, int64_t more)
{
    *sum = (int64_t)((uint64_t)*sum + (uint64_t)more);
}

#endif
