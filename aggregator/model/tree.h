/* Call trees, as tables whose rows begin with a `struct tree_key`. */
#ifndef MODEL_TREE_H
#define MODEL_TREE_H

#include "model/rows.h"

/* Finds a tree's rows by key. Start it as {.tree = &table}. */
struct tree_index {
    struct table *tree;
    int64_t *slots;
    size_t slot_count, indexed;
    /* Ranks' trees are alike, so the key that came after a row last time is tried first. */
    int64_t *followers, latest;
};

/* Returns the row with that key, adding one of zeros on first sight. */
int64_t tree_index_row(struct tree_index *index, struct tree_key key);

void tree_index_destroy(struct tree_index *index);

/* Returns the rows in depth-first order, with siblings in the order of `compare`. Free it. */
int64_t *tree_depth_first(const struct table *tree, int (*compare)(const void *, const void *));

/* Orders rows by kind and name. */
int tree_compare_keys(const void *first, const void *second);

/* Stores the names from the top of the tree down to `row`, and returns how many there are. */
size_t tree_path(const struct table *tree, int64_t row, const char *names[MOST_TREE_DEPTH]);

#endif
