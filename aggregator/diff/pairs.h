/* Which step of one run is compared with which of another. */
#ifndef DIFF_PAIRS_H
#define DIFF_PAIRS_H

#include "model/profile.h"

enum side {
    SIDE_A, /* the baseline */
    SIDE_B,
    SIDES,
};

static inline const char *side_name(enum side side)
{
    return side == SIDE_A ? "A" : "B";
}

struct step_pair {
    const struct profile *steps[SIDES]; /* one is NULL if the other has no partner */
    const char *paired_by;              /* "choice", "command", "executable" or "position" */
};

static inline bool pair_is_whole(const struct step_pair *pair)
{
    return pair->steps[SIDE_A] && pair->steps[SIDE_B];
}

/* Gives every step a place: those of A in their order, and then what is left of B. Ids play no
 * part, since many are random. Free the result. */
struct step_pair *pair_steps(const struct job *a, const struct job *b, size_t *count);

#endif
