/* Merges a step again from its own rows, for some of its ranks and some of its tree. */
#ifndef MERGE_NARROW_H
#define MERGE_NARROW_H

#include "model/profile.h"
#include "util/error.h"

enum narrowed {
    NARROWED,
    NARROWED_TO_NO_RANK,
    NARROWED_TO_NO_REGION,
    NARROWING_FAILED,
};

/* `ranks` is a list of journal/filters.h. `inside` marks whole subtrees of the tree, and `regions`
 * names them. NULL stands for all. The step is replaced only if the result is NARROWED. */
enum narrowed step_narrow(struct profile *step, const char *ranks, const char *regions,
                          const bool *inside, struct error *error);

#endif
