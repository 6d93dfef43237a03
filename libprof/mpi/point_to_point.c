/* Point-to-point calls other than plain sends and receives: exchanges, persistent ones, probes. */
#include "mpi/send_receive.h"

/* Open MPI makes MPI_Sendrecv_replace of MPI_Sendrecv, which is then no further exchange. */
static __thread bool is_replacing;

static void number_send(struct thread *thread, const struct mpi_call *call, const word *arg,
                        struct route *route, uint64_t bytes, const struct visit *visit)
{
    struct address to = address_of(route, arg[call->send.tag]);
    bool receives = !is_nobody(&call->receive, arg);
    if (visit->result != 0)
        exchange_failed(to, false);
    else if (!call->request)
        number_sent(thread, route, arg[call->send.tag], bytes, visit, 1 + receives);
    else if (!receives && !abi_is_spent(abi_handle_at(arg[call->request], 0)))
        sends_follow(thread, to, bytes, visit->node, arg[call->request]);
    else /* the request stands for the receive */
        exchange_posted(thread, to, visit->node,
                        &(struct exchange){.kind = SAMPLED_SEND, .bytes = exchange_bytes(bytes)});
}

int mpi_exchange(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return is_replacing ? mpi_timed(call, arg) : mpi_undecoded(call, arg);
    int peer = (int)arg[call->send.peer];
    if (mpi_concurrent)
        exchange_begins(thread,
                        address_of(route_find(thread, arg[call->comm], peer), arg[call->send.tag]),
                        false);
    is_replacing = call->send.count == call->receive.count;
    struct visit visit = run_receiving(thread, call, arg);
    is_replacing = false;
    if (peer == abi.proc_null)
        return visit.result;
    struct route *route = route_find(thread, arg[call->comm], peer);
    uint64_t bytes = 0;
    if (visit.traffic) {
        bytes = side_bytes(call, &call->send, arg);
        book_shared(visit.traffic, bytes, 0);
        route_add_message(thread, route = route_confirm(thread, route), bytes);
    }
    number_send(thread, call, arg, route, bytes, &visit);
    return visit.result;
}

int mpi_persistent(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_undecoded(call, arg);
    const struct side *side = call->send.type ? &call->send : &call->receive;
    struct route *route = route_announce(thread, side, arg[call->comm], arg);
    int result = visit_run(thread, call, arg).result;
    if (result == 0)
        sends_note_other(arg[call->request]);
    if (result != 0 || is_nobody(side, arg))
        return result;

    route = route_confirm(thread, route);
    struct request request = {.envelope = route_envelope(route, thread->shared->envelope.tag)};
    uint64_t partitions = call->partitions ? (uint32_t)arg[call->partitions] : 1;
    uint64_t bytes = partitions * side_bytes(call, side, arg);
    if (side == &call->send) {
        request.kind = REQUEST_PERSISTENT_SEND;
        request.sent = bytes;
    } else {
        request.kind = call->partitions ? REQUEST_PARTITIONED_RECEIVE : REQUEST_PERSISTENT_RECEIVE;
        request.received = bytes;
    }
    /* Partitions are matched apart from all other messages. */
    if (!call->partitions && route->communicator)
        request.exchange =
            (struct exchange){.communicator = route->communicator->id,
                              .handle = arg[call->comm],
                              .bytes = exchange_bytes(bytes),
                              .kind = side == &call->send ? SAMPLED_SEND : SAMPLED_RECEIVE};
    requests_add(arg[call->request], &request);
    return result;
}

int mpi_probe(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return call->takes_message ? mpi_undecoded(call, arg) : mpi_timed(call, arg);
    struct address from = address_of(route_announce(thread, &call->receive, arg[call->comm], arg),
                                     arg[call->receive.tag]);
    if (is_nobody(&call->receive, arg))
        return visit_run(thread, call, arg).result;
    struct status own;
    abi_demand_status(&arg[call->status], &own);
    exchange_begins(thread, from, true);
    struct visit visit = visit_run(thread, call, arg);
    struct completing_call probe = completing_call_of(thread, visit.node);
    if (visit.result == 0)
        exchange_probed(thread, call, arg, &probe);
    else
        exchange_failed(from, true);
    return visit.result;
}
