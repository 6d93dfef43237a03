/* A few walkers that a process's threads share, for walks outside the sampler's handler. There is
 * none until the first walk. Safe in a signal handler. */
#ifndef CORE_STACKS_WALKERS_H
#define CORE_STACKS_WALKERS_H

#include "core/stacks/call_path.h"

enum walk_need {
    /* It may be in a handler, and the stack in any state. Waits a little at most. */
    WALK_IF_POSSIBLE,
    /* It is in an ordinary call, and walks only frames that are sound. */
    WALK_SURELY,
};

/* Returns one with no keys, or NULL. Until it is given back, signals wait, so that no handler can
 * jump out of the walk; and errno is kept. */
struct walker *walker_borrow(enum walk_need need);
void walker_give_back(struct walker *walker);

/* For the child of a fork. */
void walkers_forget(void);

#endif
