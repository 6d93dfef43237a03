/* Forks that run no fork handlers. Their children would go on writing into the parent's journal. */
#ifndef CORE_LIFECYCLE_RAW_FORKS_H
#define CORE_LIFECYCLE_RAW_FORKS_H

#include <stdbool.h>

/* Whether a system call with these first arguments returns twice on one stack, in two memories. */
bool raw_fork_is_made_by(long number, long flags, long stack);

/* Takes the result of such a call, and returns it. */
long raw_fork_returns(long result);

#endif
