/* How much a process's other threads work while one waits. A thread that sits in MPI, in a GPU call
 * or in a call on a file does no work, however much CPU time it burns there. */
#ifndef SPLIT_COMPANY_H
#define SPLIT_COMPANY_H

#include "split/state.h"

/* For the child of a fork. */
void company_forget_all(void);

void company_note_new_thread(void);
bool company_is_possible(void);

/* The thread has burnt that much CPU time in calls, or with 0 may be about to. */
void company_note_calls(struct thread *thread, int64_t cpu_ns);

/* Returns the CPU time for which other threads have worked since the calling one last asked, or 0
 * if it is too early to ask. `reading` is the caller's, and is fresh. */
int64_t company_since(const struct thread *thread, struct thread_reading *reading);

#endif
