/* Sends, receives and probes. */
#include "mpi/requests.h"
#include "mpi/routes.h"
#include "mpi/visit.h"

HOT bool is_nobody(const struct side *side, const word *arg)
{
    return side->peer && (int)arg[side->peer] == abi.proc_null;
}

int mpi_send(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    struct route *route = route_announce(thread, &call->send, arg[call->comm], arg);
    struct visit visit = visit_run_as(thread, call, arg, NODE_MPI);
    if (visit.traffic && route->rank != abi.proc_null) {
        uint64_t bytes = abi_side_bytes(call, &call->send, arg);
        book(visit.traffic, bytes, 0);
        route_add_message(thread, route_confirm(thread, route), bytes);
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
    if (!visit.traffic || is_nobody(&call->receive, arg))
        return visit;
    if (call->request) {
        struct request request = {.traffic = visit.traffic, .envelope = thread->shared->envelope};
        /* MPICH, under either ABI, gives MPI_Isendrecv the status of some earlier request. */
        if (call->send.type && abi.family != ABI_OPEN_MPI) {
            process_note_gap(GAP_RECEIVE_UNSIZED, call->name);
            request.traffic = NULL;
        }
        requests_add(arg[call->request], &request);
    } else if (status && abi_status_source(status) != abi.proc_null) {
        book(visit.traffic, 0, abi_status_bytes(status));
    }
    return visit;
}

int mpi_receive(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    return thread ? run_receiving(thread, call, arg).result : mpi_timed(call, arg);
}

int mpi_exchange(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    struct visit visit = run_receiving(thread, call, arg);
    if (visit.traffic && !is_nobody(&call->send, arg)) {
        uint64_t bytes = abi_side_bytes(call, &call->send, arg);
        struct route *route = route_find(thread, arg[call->comm], (int)arg[call->send.peer]);
        book_shared(visit.traffic, bytes, 0);
        route_add_message(thread, route_confirm(thread, route), bytes);
    }
    return visit.result;
}

int mpi_persistent(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    const struct side *side = call->send.type ? &call->send : &call->receive;
    struct route *route = route_announce(thread, side, arg[call->comm], arg);
    int result = visit_run(thread, call, arg).result;
    if (result != 0 || is_nobody(side, arg))
        return result;

    struct request request = {
        .envelope = route_envelope(route_confirm(thread, route), thread->shared->envelope.tag)};
    uint64_t partitions = call->partitions ? (uint32_t)arg[call->partitions] : 1;
    uint64_t bytes = partitions * abi_side_bytes(call, side, arg);
    if (side == &call->send) {
        request.kind = REQUEST_PERSISTENT_SEND;
        request.sent = bytes;
    } else {
        request.kind = call->partitions ? REQUEST_PARTITIONED_RECEIVE : REQUEST_PERSISTENT_RECEIVE;
        request.received = bytes;
    }
    requests_add(arg[call->request], &request);
    return result;
}

int mpi_probe(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    route_announce(thread, &call->receive, arg[call->comm], arg);
    return visit_run(thread, call, arg).result;
}
