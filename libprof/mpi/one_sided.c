/* One-sided calls that name a target. Their bytes are the origin's. */
#include "mpi/routes.h"
#include "mpi/visit.h"

int mpi_one_sided(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    const struct side *target = call->send.peer ? &call->send : &call->receive;
    struct route *route = route_announce(thread, target, arg[call->window], arg);
    struct visit visit = visit_run(thread, call, arg);
    if (!visit.traffic || !target->type || route->rank == abi.proc_null)
        return visit.result;

    /* With MPI_NO_OP, the origin's arguments are ignored. */
    bool sends = call->send.type && !(call->op && abi_handle(arg[call->op]) == abi.no_op);
    uint64_t buffers = call->send.buffer ? 2 : 1;
    uint64_t sent = sends ? buffers * side_bytes(call, &call->send, arg) : 0;
    book(visit.traffic, sent, call->receive.type ? side_bytes(call, &call->receive, arg) : 0);
    if (sends)
        route_add_message(thread, route, sent);
    return visit.result;
}
