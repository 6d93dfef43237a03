/* Programs that a rank starts and that jobprof cannot see into: counts them in the rank's journal,
 * from any of its processes. Safe after vfork and in a signal handler; may change errno. */
#ifndef CORE_UNSEEN_H
#define CORE_UNSEEN_H

/* Remembers which process keeps the rank's journal, before the program can clear its environment.
 * Call it after process_start. */
void unseen_start(void);

/* Adds `change` to the count: 1 before an exec, and -1 if that returns. */
void unseen_count(const char *program, int change);

#endif
