/* Some of the rows of a step's tables of ranks. Those that are in a file stay there, and are
 * chosen again whenever they are read. */
#ifndef MERGE_EXCERPT_H
#define MERGE_EXCERPT_H

#include "model/merging.h"

/* Appends `row` to `rows`, pointing into the new tree, if its region is selected. */
void excerpt_copy_row(const struct narrowing *narrowing, const void *row, struct table *rows);

/* Gives the narrowed step its rows of each TABLE_IN_SHARES. Its `rank_trees` also have those on the
 * way to the regions: the ones with a place in `tree_places`, `tree_rows` of them for each rank. On
 * success, the step has taken over the whole one, which is left empty. */
int excerpt_attach(const struct narrowing *narrowing, const int64_t *tree_places,
                   const size_t *tree_rows, struct error *error);

#endif
