/* While FLOPs are counted, a signal may stop a thread in a copy of its code. This stands in front
 * of the program's handlers, so that they see the program's own registers. */
#ifndef SAMPLING_FLOPS_HANDLERS_H
#define SAMPLING_FLOPS_HANDLERS_H

#include <signal.h>

typedef __typeof__(&sigaction) action_setter;

/* Does what `set` does, as far as the program can tell. */
int handlers_set(action_setter set, int number, const struct sigaction *action,
                 struct sigaction *old);

/* The same for `signal` and its like. */
sighandler_t handlers_set_simply(action_setter set, sighandler_t (*set_simply)(int, sighandler_t),
                                 int number, sighandler_t handler);

#endif
