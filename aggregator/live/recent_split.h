/* What a running rank's time went to in the last few seconds. */
#ifndef LIVE_RECENT_SPLIT_H
#define LIVE_RECENT_SPLIT_H

#include "model/profile.h"

#define LEAST_RECENT_S 2.0

/* The ranks' splits as a probe saw them before. It starts as zeros. */
struct split_memory {
    struct table ranks;
    bool wants_another_look; /* LEAST_RECENT_S from now, as a rank's recent time reached far back */
};

/* It is the difference from an earlier look at the rank, or else the end of its timeline. */
struct time_split recent_split(struct split_memory *memory, const struct profile *rank);

void split_memory_destroy(struct split_memory *memory);

#endif
