/* Point-to-point calls other than plain sends and receives: exchanges, persistent ones, probes. */
#include "mpi/send_receive.h"

int mpi_exchange(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    struct visit visit = run_receiving(thread, call, arg);
    if (visit.traffic && !is_nobody(&call->send, arg)) {
        uint64_t bytes = side_bytes(call, &call->send, arg);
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
    if (result == 0)
        sends_note_other(arg[call->request]);
    if (result != 0 || is_nobody(side, arg))
        return result;

    struct request request = {
        .envelope = route_envelope(route_confirm(thread, route), thread->shared->envelope.tag)};
    uint64_t partitions = call->partitions ? (uint32_t)arg[call->partitions] : 1;
    uint64_t bytes = partitions * side_bytes(call, side, arg);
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
