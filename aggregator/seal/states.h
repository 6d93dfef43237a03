/* What each source keeps from one of its hooks to the next. A spool has a set, and so has a rank.
 */
#ifndef SEAL_STATES_H
#define SEAL_STATES_H

#include "model/source.h"
#include "util/alloc.h"

#include <stdlib.h>

struct source_states {
    void *each[MOST_SOURCES];
};

/* Returns the source's own `size` bytes, which begin as zeros. */
static inline void *source_state(struct source_states *states, const struct source *source,
                                 size_t size)
{
    void **state = &states->each[source_index(source)];
    return *state ? *state : (*state = xcalloc(1, size));
}

/* What a state points to is its source's to free, before this. */
static inline void source_states_destroy(struct source_states *states)
{
    for (size_t i = 0; i < MOST_SOURCES; i++)
        free(states->each[i]);
    *states = (struct source_states){0};
}

#endif
