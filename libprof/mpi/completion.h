/* What polls need of completion.c. All three are for polls on requests. */
#ifndef MPI_COMPLETION_H
#define MPI_COMPLETION_H

#include "core/thread.h"
#include "mpi/call.h"

/* Makes the poll, and books the bytes of what it completes. */
int completion_poll(struct thread *thread, const struct mpi_call *call, word *arg);

/* Books them for one that has been made already, while no other thread could be in MPI. `handles`
 * is a copy of its array as it was before. */
void completion_settle_late(struct thread *thread, const struct mpi_call *call, const word *arg,
                            const word *handles, int result);

/* Whether all its requests are null, so that its success says nothing. `handles` is that copy, or
 * NULL before the call. */
bool completion_has_no_request(const struct mpi_call *call, const word *arg, const word *handles);

#endif
