/* What is said once about a table of a profile. Creating, storing, sending, merging, renumbering,
 * filtering and checking are loops over these declarations. */
#ifndef MODEL_DECLARATION_H
#define MODEL_DECLARATION_H

#include "model/table.h"

struct profile;

/* How a step's table grows with its ranks. */
enum table_class {
    TABLE_OF_STEP,   /* not at all, as its ranks' rows are folded together */
    TABLE_OF_DIGEST, /* not at all; it is computed anew after a merge or a filter */
    /* The rows of these two begin with their rank, and a step has them rank after rank. */
    TABLE_OF_RANKS,  /* by so little that one process merges it */
    TABLE_IN_SHARES, /* by so much that each process of a merge writes its own ranks' rows */
};

struct table_declaration {
    const char *name; /* in files */
    /* NULL at a level that lacks it. A column may point into the tree: see model/columns.h. */
    const struct schema *in_rank, *in_step;
    enum table_class class;
    bool is_required; /* a file has it even with no rows */
    /* The loops leave these steps to the table's owner: see struct source_merging. */
    bool is_merged_apart, is_filtered_apart;
    bool is_pointed_to;    /* by the rows of a TABLE_IN_SHARES, so their writers are sent it */
    bool is_only_compared; /* a rank's, for a conference; the merge itself does not read it */
    bool stays_as_read;    /* no reader changes a rank's rows, so their text can lie in one block */

    /* Sorts, and joins the rows that are alike, with the same result in whatever order they came.
     * It is applied to a rank's rows, and for a TABLE_OF_STEP to a step's. */
    void (*fold)(struct table *rows);
    /* In place of `fold`, where the parts of one rank do not add up as ranks do. */
    void (*fold_in_rank)(struct profile *rank);
    /* Whether rows from a file are safe to use. Their ranks, nodes and labels have been checked. */
    bool (*are_sound)(const struct profile *profile, const struct table *rows);
};

#define APART .is_merged_apart = true, .is_filtered_apart = true

#endif
