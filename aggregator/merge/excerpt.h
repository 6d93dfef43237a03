/* Some of the rows of a step's tables of ranks. Those that are in a file stay there, and are
 * chosen again whenever they are read. */
#ifndef MERGE_EXCERPT_H
#define MERGE_EXCERPT_H

#include "analysis/gaps.h"
#include "model/rank_tables.h"

/* Visits the rows that a table has for some ranks, each rank's in order. */
typedef void row_visitor(const void *row, void *context);
int step_scan_ranks(const struct profile *step, const struct table *table,
                    const struct rank_set *ranks, row_visitor *visit, void *context,
                    struct error *error);

/* Gives `step` the peers, timeline and communicators that `whole` has for `ranks`, and their
 * `rank_trees` for the rows that have a place in `new_rows`. `tree_rows` is how many of those each
 * rank has. On success, `step` has taken over `whole`, which is left empty. */
int view_attach(struct profile *step, struct profile *whole, const struct rank_set *ranks,
                const int64_t *new_rows, const size_t *tree_rows, struct error *error);

#endif
