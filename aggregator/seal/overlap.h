/* Launches that ran at the same time in one step, as in `mpirun a & mpirun b`, share its cores. */
#ifndef SEAL_OVERLAP_H
#define SEAL_OVERLAP_H

#include "model/rows.h"
#include "seal/roster.h"

/* Returns a table with a row for each launch of the roster, but for the step's own tasks. */
struct table overlap_find_spans(const struct table *roster, const struct manifest *manifest);

/* Returns a launch's part of the step's allocation, in proportion to its ranks. */
struct allocation overlap_share(const struct table *spans, const char *launch_id,
                                struct allocation whole);

#endif
