/* Counts the programs and processes of a rank that leave no journal, in the rank's own.
 * Both counting functions are safe after vfork and in a signal handler, and may change errno. */
#ifndef CORE_LIFECYCLE_UNSEEN_H
#define CORE_LIFECYCLE_UNSEEN_H

#include "journal/layout.h"

/* Remembers which process keeps the rank's journal, before the program can clear its environment.
 * Call it after process_start. */
void unseen_start(void);

/* Returns the pid of that process, or 0. */
uint64_t unseen_rank_pid(void);

/* For a program that will not load the library. `change` is 1, or -1 if it did not start. */
void unseen_count(const char *program, int change);

/* Likewise, where the cause is known. `example` may be NULL. */
void unseen_note(enum journal_absence why, const char *example, int change);

/* As unseen_note, also before process_start. It then calls only what any C library has. */
void unseen_step_aside(enum journal_absence why, const char *example, int change);

#endif
