/* Collectives: the sizes of a rank's buffers, and following one until it is complete. */
#ifndef MPI_COLLECTIVES_H
#define MPI_COLLECTIVES_H

#include "mpi/routes.h"

struct bytes {
    uint64_t sent, received;
};

/* Of a call that has succeeded, and whose pattern is not BARRIER. */
struct bytes collective_bytes(const struct mpi_call *call, const word *arg);

/* Numbers one that has succeeded in the visit to `node`, and remembers its request if it has one.
 */
void collective_follow(struct thread *thread, const struct mpi_call *call, const word *arg,
                       const struct route *route, struct bytes bytes, uint32_t node);

#endif
