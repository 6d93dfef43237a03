/* What must be known to trust a comparison of two steps: how they were set up, how they ended, and
 * what they measured. */
#ifndef DIFF_CONTEXT_H
#define DIFF_CONTEXT_H

#include "diff/pairs.h"

struct difference_row {
    const char *what;  /* "command", "features", "settings.mpi.exclude", "metadata.mesh", ... */
    const char *a, *b; /* "" for a key that only the other has */
};

/* Returns a table of difference_row. */
struct table step_differences(const struct profile *const steps[SIDES]);

/* Returns NULL if every rank is there and exited with 0. Else it says what happened; free that. */
char *step_failure(const struct profile *step);

/* Whether the step looked for rows of that kind, so that one which it lacks took no time. */
bool step_measured(const struct profile *step, enum tree_kind kind);

/* Returns a warning of the step's by which rows of that kind may lack time, or NULL. */
const char *step_loss(const struct profile *step, enum tree_kind kind);

/* Returns a setting that selects rows of that kind and differs between the steps, or NULL. */
const char *differing_filter(const struct profile *const steps[SIDES], enum tree_kind kind);

#endif
