/* Which ranks the others wait for, from the call that each is in. docs/live.md has the rules. */
#ifndef ANALYSIS_HANG_HANG_H
#define ANALYSIS_HANG_HANG_H

#include "analysis/gaps.h"
#include "analysis/hang/waiter.h"

enum hang_kind {
    HANG_NONE,
    HANG_SLOW_RANK,
    HANG_POSSIBLE_DEADLOCK,
    HANG_ENDED_RANK,
    HANG_SKIPPED_COLLECTIVE,
    HANG_MISMATCHED_COLLECTIVE,
    HANG_DEADLOCK,
};

extern const char *const hang_labels[];

struct hang {
    enum hang_kind kind;
    char *text;
    struct rank_set waiting, awaited;
};

static inline bool hang_is_stuck(const struct hang *hang)
{
    return hang->kind > HANG_POSSIBLE_DEADLOCK;
}

/* `waiters` are by rank, and may lack some of the launch's `ranks`. It sorts `communicators`. */
void hang_find(const struct waiter *waiters, size_t count, int64_t ranks,
               struct table *communicators, struct hang *hang);

/* For a step that did not run to its end. Any other, and a filtered one, has HANG_NONE. */
void hang_of_step(const struct profile *step, struct hang *hang);

void hang_destroy(struct hang *hang);

#endif
