/* Regions, by name and by handle. jobprof.h has the contracts. */
#ifndef ANNOTATIONS_REGIONS_H
#define ANNOTATIONS_REGIONS_H

#include "core/tree/tree.h"
#include "jobprof.h"

#include <string.h>

void regions_begin(const char *name);
void regions_end(const char *name);

jobprof_handle regions_handle_for(const char *name);
void regions_begin_handle(jobprof_handle handle);
void regions_end_handle(jobprof_handle handle);

/* Begins a region, and returns a lasting name to end it by, or NULL if there is nothing to end. */
const char *regions_begin_scope(const char *name);

/* annotations/recorder.h has the contract. */
void regions_end_alone(const char *name);

/* Returns the innermost open node that is no range: if there is a name, the region of that name.
 * Returns 0 if there is none. */
uint32_t regions_find_open(const struct thread *thread, const char *name);

uint32_t regions_find_slowly(struct thread *thread, const char *name);

/* Returns the node that the address of `name` led to last time, if it is still the right one: the
 * buffer may hold another name by now. Otherwise 0. */
static inline uint32_t regions_recall(struct thread *thread, const char *name)
{
    const struct shortcut *shortcut = tree_shortcut(thread, name);
    bool holds = shortcut->name == name && shortcut->parent == thread->current &&
                 strcmp((const char *)(thread_node(thread, shortcut->node) + 1), name) == 0;
    return holds ? shortcut->node : 0;
}

/* Returns the current node's child of that name, or 0 if there is no room for it. */
static inline uint32_t regions_find(struct thread *thread, const char *name)
{
    uint32_t node = regions_recall(thread, name);
    return node ? node : regions_find_slowly(thread, name);
}

#endif
