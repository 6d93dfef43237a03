/* For a source whose declarations alone cannot say how its tables are merged or filtered. */
#ifndef MODEL_MERGING_H
#define MODEL_MERGING_H

#include "model/heaviest.h"
#include "model/rank_tables.h"

/* A step that is being narrowed to some ranks and regions. */
struct narrowing {
    struct profile *whole;
    struct profile *step;         /* so far, it has its tree, `ranks` and selection */
    const struct rank_set *ranks; /* those selected that are not missing */
    /* For each row of the whole tree: its row in `step`. NOT_KNOWN if it is not in the selected
     * regions, even if it lies on the way to them. */
    const int64_t *new_rows;
    bool has_all_regions;
};

/* Returns whether a row that points to `*node` in the whole tree is selected, and if so makes it
 * point into the new one. */
static inline bool narrowing_keeps(const struct narrowing *narrowing, int64_t *node)
{
    if (*node == NOT_KNOWN)
        return narrowing->has_all_regions;
    *node = narrowing->new_rows[*node];
    return *node != NOT_KNOWN;
}

/* Merges the tables that are `is_merged_apart`, with the same result in any order. */
struct merger {
    void *(*create)(struct profile *step);
    void (*destroy)(void *merger);
    /* Adds those of a rank or of an unfinished step, whose other rows then point into the step. */
    void (*add)(void *merger, struct profile *more);
    void (*finish)(void *merger);
    /* Makes `rows`, which point into the tables of `from`, point into the step's. All calls on one
     * merger have the same `from`. */
    void (*repoint)(void *merger, const struct profile *from, struct profile *rows);
};

/* Bounds a table that has a row for each name that any rank has. A step that gets too many is
 * merged again, with the MOST_NAMES_OF_A_SOURCE heaviest. */
struct name_limit {
    /* Of an unfinished step. It must stay true as ranks are added. Unless that `has_all_ranks`, it
     * may be late by a bounded number of rows. */
    bool (*is_passed)(struct profile *step, bool has_all_ranks);
    /* Appends the rank's weighed_names. */
    void (*weigh)(const struct profile *rank, struct table *names);
    /* Takes the names that are not kept out of the rank's rows, which are folded afterwards. */
    void (*keep)(struct profile *rank, const struct heaviest *heaviest);
};

struct conference; /* crew/conference.h */

/* For figures of a rank that follow only from what other ranks did. */
struct comparison {
    /* Every process of the merge calls it. Returns false if the merge has been given up, or a
     * process is gone. `outcome` is destroyed either way, unless it is left NULL. */
    bool (*compare)(struct conference *conference, void **outcome);
    /* Adds to a rank that is as its file has it, before it is merged. A rank may be read and
     * amended again. */
    void (*amend)(void *outcome, struct profile *rank);
    void (*destroy)(void *outcome);
};

/* Each is optional. */
struct source_merging {
    const struct merger *merger;
    /* After a rank's lighter regions have been added up under one name. */
    void (*follow_folded_names)(struct profile *rank);
    /* Fills the tables that are `is_filtered_apart`. */
    int (*filter)(const struct narrowing *narrowing, struct error *error);
    /* After the narrowed step's digest has been computed. */
    void (*correct_digest)(const struct narrowing *narrowing);
    const struct name_limit *name_limit;
    const struct comparison *comparison;
};

#endif
