/* What /proc says of a process and all that it has started. */
#ifndef LIVE_PROCESS_TREE_H
#define LIVE_PROCESS_TREE_H

#include "sources/series/tables.h"

struct thread_switches {
    int64_t tid;
    double voluntary, involuntary;
};

/* Start it with process_tree_init, and read it again and again. */
struct process_tree {
    int64_t root;
    /* Amounts since it started, with those of children that have been waited for; and levels. */
    double values[METRIC_COUNT];
    int cpu;            /* that its largest process last ran on, or -1 */
    struct table pids;  /* of int64_t, parents first */
    struct table known; /* thread_switches, as a thread's counts go with it */
};

void process_tree_init(struct process_tree *tree, int64_t root);
void process_tree_destroy(struct process_tree *tree);

/* Leaves out the trees of the processes in `others`, which is sorted. Returns false once the root
 * has ended. */
bool process_tree_read(struct process_tree *tree, const int64_t *others, size_t other_count);

bool process_tree_has(const struct process_tree *tree, int64_t pid);

#endif
