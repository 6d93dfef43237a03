/* A thread's regions whose names come after the tree is full. Each parent has a few reusable nodes
 * for them, as core/tree/reuse.h describes. What lies inside such a node moves when its figures do.
 */
#ifndef CORE_TREE_LATE_NAMES_H
#define CORE_TREE_LATE_NAMES_H

#include "core/thread.h"

/* Returns a node for a region that the current node lacks, or 0. `key` is the hash of its parent
 * and name. Unless `*lasts` is set, the node may get another name once it has been left. */
uint32_t late_names_find(struct thread *thread, const char *name, uint64_t key, bool *lasts);

/* Whether the node is, or lies inside, a reusable one. */
bool late_names_hold(const struct thread *thread, uint32_t node);

/* Adds a child that keeps its name, out of the reserve. Returns 0 if the journal is full. */
uint32_t late_names_add_child(struct thread *thread, uint32_t parent, const char *name,
                              enum journal_node_kind kind);

#endif
