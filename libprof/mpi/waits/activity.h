/* What a thread did before an exchange, which tells why its partner had to wait. */
#ifndef MPI_WAITS_ACTIVITY_H
#define MPI_WAITS_ACTIVITY_H

#include "core/thread.h"
#include "mpi/waits/activity/records.h"

/* The calling thread has started MPI. Its history is kept from now on. Keeps errno. */
void activity_start(struct thread *thread);

/* Gives an account of the thread's time between two moments of the past, in recorded ticks. It is
 * all zeros if nothing is known. An MPI call that began at `since` is left out. Each item also
 * tells its part after `recent`. Call it outside the real MPI call. Keeps errno. */
void activity_account(struct thread *thread, int64_t since, int64_t recent, int64_t until,
                      struct journal_account *account);

#endif
