/* The stack that the sampler's handler runs on. A thread has only one for signals, so ours stands
 * in for any of the program's that it can hold. That may be too small for us, or long since freed.
 */
#ifndef SAMPLING_SIGNALS_STACK_H
#define SAMPLING_SIGNALS_STACK_H

#include <signal.h>
#include <stdbool.h>

enum {
    SIGNAL_STACK_BYTES = 1 << 20
};

/* `memory` has that size, and is the calling thread's until signal_stack_leave succeeds. */
void signal_stack_use(void *memory);

/* Returns false if the thread is running on it. */
bool signal_stack_leave(void);

/* As sigaltstack, for the program. */
int signal_stack_set_theirs(const stack_t *stack, stack_t *old);

#endif
