/* The handlers of sends and receives. They lie on the path of every message, so each wrapper gets
 * its own copy, in which the positions of the arguments are constants. */
#ifndef MPI_SEND_RECEIVE_H
#define MPI_SEND_RECEIVE_H

#include "mpi/requests.h"
#include "mpi/routes.h"
#include "mpi/sends.h"
#include "mpi/visit.h"

HOT bool is_nobody(const struct side *side, const word *arg)
{
    return side->peer && (int)arg[side->peer] == abi.proc_null;
}

HOT int mpi_send(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    struct route *route = route_announce(thread, &call->send, arg[call->comm], arg);
    struct visit visit = visit_run_as(thread, call, arg, NODE_MPI);
    if (visit.traffic && route->rank != abi.proc_null) {
        uint64_t bytes = side_bytes(call, &call->send, arg);
        book(visit.traffic, bytes, 0);
        route = route_confirm(thread, route);
        route_add_message(thread, route, bytes);
        if (call->request && send_notes) {
            word handle = abi_handle_at(arg[call->request], 0);
            *send_note_for(handle) = (struct send_note){handle, visit.traffic, route->peer, bytes};
        }
    } else if (call->request && visit.result == 0) {
        sends_note_other(arg[call->request]);
    }
    return visit.result;
}

/* Makes a call that receives, and books what arrived or leaves that to the request's completion. */
HOT struct visit run_receiving(struct thread *thread, const struct mpi_call *call, word *arg)
{
    if (call->comm)
        route_announce(thread, &call->receive, arg[call->comm], arg);
    else
        visit_without_envelope(thread);
    struct status own;
    const void *status = call->status ? abi_demand_status(&arg[call->status], &own) : NULL;

    struct visit visit = visit_run_as(thread, call, arg, NODE_MPI);
    if (__builtin_expect(visit.result != 0, 0) && status && !process_is_paused())
        process_note_gap(GAP_RECEIVE_UNSIZED, call->name); /* a truncated one did move data */
    if (!visit.traffic || is_nobody(&call->receive, arg)) {
        if (call->request && visit.result == 0)
            sends_note_other(arg[call->request]);
        return visit;
    }
    if (call->request) {
        struct request request = {.traffic = visit.traffic, .envelope = thread->shared->envelope};
        /* MPICH, under either ABI, gives MPI_Isendrecv the status of some earlier request. */
        if (call->send.type && abi.family != ABI_OPEN_MPI) {
            process_note_gap(GAP_RECEIVE_AS_POSTED, NULL);
            book_shared(visit.traffic, 0, side_bytes(call, &call->receive, arg));
            request.traffic = NULL;
        }
        requests_add(arg[call->request], &request);
    } else if (status && abi_status_source(status) != abi.proc_null) {
        book(visit.traffic, 0, abi_status_bytes(status));
    }
    return visit;
}

HOT int mpi_receive(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    return thread ? run_receiving(thread, call, arg).result : mpi_timed(call, arg);
}

#endif
