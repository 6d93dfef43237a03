/* The command inherits the resource limits that a user set for their program. */
#ifndef UTIL_LIMITS_H
#define UTIL_LIMITS_H

/* Returns what `work` does, having run it with the soft limits raised, on a stack that is large
 * enough, and with a write past the limit on a file's size as an error instead of a signal. */
int limits_run_loosened(int (*work)(int argc, char **argv), int argc, char **argv);

/* For a child that is about to become the user's program: undoes all that. */
void limits_restore(void);

#endif
