/* The nodes that time a thread's detached ranges. Each open range has one to itself, so that the
 * sealer can time it after a kill. Once the tree is full, they are reused as core/tree/reuse.h
 * describes. Callers take turns, and may be of any thread. */
#ifndef CORE_TREE_CLOCKS_H
#define CORE_TREE_CLOCKS_H

#include "core/thread.h"

struct clocks {
    struct map idle;   /* a list's key -> its first clock; `successor` links the others */
    struct map folded; /* parent -> its clock named FOLDED_REGIONS */
};

#define NO_CLOCKS                          \
    {                                      \
        MAP_OF(uint32_t), MAP_OF(uint32_t) \
    }

struct clock {
    uint64_t list; /* where it goes when it is idle */
    uint32_t node; /* a NODE_DETACHED, or 0 if there was no room */
};

/* Returns a closed clock with the path of that region. */
struct clock clocks_take(struct clocks *clocks, const struct thread *thread, uint32_t region);

/* It has a node, which is closed again. */
void clocks_put_back(struct clocks *clocks, const struct thread *thread, struct clock clock);

#endif
