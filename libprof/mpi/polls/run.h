/* Making a poll, timed or not, and deciding which the next ones are to be. */
#ifndef MPI_POLLS_RUN_H
#define MPI_POLLS_RUN_H

#include "mpi/polls/state.h"

/* The first and the last thing that a wrapper does around poll_run. */
void poll_arrives(struct thread *thread);
void poll_departs(struct thread *thread);

/* Makes the real call, and returns its result. The thread's envelope has been set. A poll that
 * `is_idle` has nothing to find, and so counts as empty whatever it says. */
int poll_run(struct thread *thread, const struct mpi_call *call, const word *arg, bool is_idle);

/* Closes what poll_open_untimed has opened, and perhaps the batch. */
void poll_end_untimed(struct thread *thread, struct poller *poller, bool is_empty);

/* After a poll that has found something: the call that it stands for. */
struct completing_call poll_finding(struct thread *thread);

#endif
