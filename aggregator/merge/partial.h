/* A step being merged. Ranks and other partial merges may be added in any order and any grouping:
 * the finished step is the same to the last bit. */
#ifndef MERGE_PARTIAL_H
#define MERGE_PARTIAL_H

#include "merge/mergers.h"
#include "model/profile.h"
#include "model/tree.h"

/* It points into itself, so it must not be moved. */
struct partial {
    struct profile step;
    struct tree_index tree, calls;
    struct mergers mergers;
    int64_t
        launch_rank; /* the rank that the launch and its settings came from: the lowest so far */
    size_t folded_rows;
};

void partial_init(struct partial *partial);
void partial_destroy(struct partial *partial);

/* Each takes rows out of its second argument, which the caller still destroys. */
void partial_add_rank(struct partial *partial, struct profile *rank);
void partial_add_step(struct partial *partial, struct profile *unfinished);

/* Puts rows in their fixed order and computes the statistics. Add nothing afterwards. */
void partial_finish(struct partial *partial);

/* Keeps the order of each rank's own rows. */
void step_sort_by_rank(struct profile *step);

#endif
