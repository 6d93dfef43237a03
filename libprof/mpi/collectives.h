/* Collectives: the sizes of a rank's buffers, and following one until it is complete. */
#ifndef MPI_COLLECTIVES_H
#define MPI_COLLECTIVES_H

#include "mpi/visit.h"
#include "mpi/waits/quickly.h"

struct bytes {
    uint64_t sent, received;
};

/* For any pattern but BARRIER and ALLREDUCE. With `communicator`, MPI is asked less. */
struct bytes collective_bytes_in(const struct journal_communicator *communicator,
                                 const struct mpi_call *call, const word *arg);

/* Of a call that has succeeded. `communicator` may be NULL. */
HOT struct bytes collective_bytes_of(const struct journal_communicator *communicator,
                                     const struct mpi_call *call, const word *arg)
{
    if (call->pattern != BARRIER && call->pattern != ALLREDUCE)
        return collective_bytes_in(communicator, call, arg);
    uint64_t bytes = call->pattern == BARRIER ? 0 : side_bytes(call, &call->send, arg);
    return (struct bytes){bytes, bytes};
}

static inline struct bytes collective_bytes(const struct mpi_call *call, const word *arg)
{
    return collective_bytes_of(NULL, call, arg);
}

/* Numbers one that has succeeded in the visit to `node`, and remembers its request if it has one.
 */
void collective_follow(struct thread *thread, const struct mpi_call *call, const word *arg,
                       const struct route *route, struct bytes bytes, uint32_t node);

HOT int mpi_collective(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_undecoded(call, arg);
    struct route *route = route_announce_collective(thread, call, arg);
    struct visit visit = visit_run_as(thread, call, arg, NODE_MPI);
    if (__builtin_expect(visit.result != 0, 0)) {
        exchange_collective_failed(route);
        return visit.result;
    }
    if (!route->communicator && (route = route_confirm(thread, route))->communicator)
        route->communicator->collectives++;

    struct bytes bytes = collective_bytes_of(route->communicator, call, arg);
    bool is_plain_meeting =
        !call->request && !call->send.counts && !call->receive.counts &&
        (call->class == CALL_BARRIER ||
         ((call->class == CALL_COMBINE || call->class == CALL_ALL_TO_ALL) && bytes.sent));
    if (!is_plain_meeting || !visit.traffic ||
        !count_meeting(route->communicator, visit.entered, visit.ticks))
        collective_follow(thread, call, arg, route, bytes, visit.node);
    if (!call->persistent && visit.traffic && (bytes.sent || bytes.received))
        book(visit.traffic, bytes.sent, bytes.received);
    return visit.result;
}

#endif
