/* The handlers of sends and receives. They lie on the path of every message, so the commonest
 * wrappers get their own copies, in which the positions of the arguments are constants. */
#ifndef MPI_SEND_RECEIVE_H
#define MPI_SEND_RECEIVE_H

#include "mpi/requests.h"
#include "mpi/routes.h"
#include "mpi/sends.h"
#include "mpi/visit.h"
#include "mpi/waits/quickly.h"

HOT bool is_nobody(const struct side *side, const word *arg)
{
    return side->peer && (int)arg[side->peer] == abi.proc_null;
}

HOT void number_sent(struct thread *thread, struct route *route, word tag, uint64_t bytes,
                     const struct visit *visit, uint32_t requests)
{
    if (!visit->traffic || !count_on_route(route, tag, false, 0, visit->entered, visit->ticks))
        exchange_sent(thread, route, tag, bytes, visit->node, requests);
}

HOT int mpi_send(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_undecoded(call, arg);
    struct route *route = route_announce(thread, &call->send, arg[call->comm], arg);
    exchange_begins(thread, address_of(route, arg[call->send.tag]), false);
    struct visit visit = visit_run_as(thread, call, arg, NODE_MPI);
    uint64_t bytes = 0;
    if (visit.traffic && route->rank != abi.proc_null) {
        bytes = side_bytes(call, &call->send, arg);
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
    if (route->rank == abi.proc_null)
        return visit.result;
    word tag = arg[call->send.tag];
    if (__builtin_expect(visit.result != 0, 0))
        exchange_failed(address_of(route, tag), false);
    else if (call->request && !abi_is_spent(abi_handle_at(arg[call->request], 0)))
        sends_follow(thread, address_of(route, tag), bytes, visit.node, arg[call->request]);
    else
        number_sent(thread, route, tag, bytes, &visit, 1);
    return visit.result;
}

/* Leaves what arrives to the completion of the request that a receive has made. */
HOT void follow_receive(struct thread *thread, const struct mpi_call *call, const word *arg,
                        struct address from, const struct visit *visit)
{
    struct request spare, *request = requests_reserve(arg[call->request], &spare);
    request->kind = REQUEST_RECEIVE;
    request->traffic = visit->traffic;
    request->envelope = thread->shared->envelope;
    if (call->comm) {
        request->exchange.kind = SAMPLED_RECEIVE;
        request->exchange.handle = arg[call->comm];
        request->exchange.has_send = call->send.type;
        exchange_posted(thread, from, visit->node, &request->exchange);
    } else {
        request->exchange.kind = SAMPLED_ALONE;
        request->exchange.state = EXCHANGE_UNNUMBERED;
    }
    /* MPICH, under either ABI, gives MPI_Isendrecv the status of some earlier request-> */
    if (call->send.type && abi.family != ABI_OPEN_MPI) {
        if (visit->traffic) {
            process_note_gap(GAP_RECEIVE_AS_POSTED, NULL);
            book_shared(visit->traffic, 0, side_bytes(call, &call->receive, arg));
        }
        request->traffic = NULL;
        if (exchange_needs_status(&request->exchange)) {
            exchange_abandoned(&request->exchange);
            request->exchange.state = EXCHANGE_UNNUMBERED;
        }
    }
    if (!visit->traffic)
        sends_note_other(arg[call->request]);
    requests_commit(arg[call->request], request, &spare);
}

/* Makes a call that receives, and books what arrived or leaves that to the request's completion. */
HOT struct visit run_receiving(struct thread *thread, const struct mpi_call *call, word *arg)
{
    static struct route of_matched_message; /* which has no communicator */
    struct route *route = &of_matched_message;
    word tag = arg[call->receive.tag];
    if (call->comm) {
        route = route_announce(thread, &call->receive, arg[call->comm], arg);
        if (!is_nobody(&call->receive, arg))
            exchange_begins(thread, address_of(route, tag), true);
    } else {
        visit_without_envelope(thread);
    }
    struct status own;
    const void *status = call->status ? abi_demand_status(&arg[call->status], &own) : NULL;

    struct visit visit = visit_run_as(thread, call, arg, NODE_MPI);
    if (__builtin_expect(visit.result != 0, 0) && status && !process_is_paused())
        process_note_gap(GAP_RECEIVE_UNSIZED, call->name); /* a truncated one did move data */
    if (is_nobody(&call->receive, arg)) {
        if (call->request && visit.result == 0)
            sends_note_other(arg[call->request]);
    } else if (__builtin_expect(visit.result != 0, 0)) {
        exchange_failed(address_of(route, tag), true);
    } else if (call->request) {
        follow_receive(thread, call, arg, address_of(route, tag), &visit);
    } else if (status && abi_status_source(status) != abi.proc_null) {
        uint64_t bytes = abi_status_bytes(status);
        if (visit.traffic)
            book(visit.traffic, 0, bytes);
        if (call->comm) {
            if (!visit.traffic ||
                !count_on_route(route, tag, true, bytes, visit.entered, visit.ticks))
                exchange_received(thread, route, tag, status, visit.node,
                                  1 + (call->send.type && !is_nobody(&call->send, arg)));
        } else {
            struct completing_call receipt = completing_call_of(thread, visit.node);
            exchange_without_number(SAMPLED_ALONE, &receipt);
        }
    }
    return visit;
}

HOT int mpi_receive(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    return thread ? run_receiving(thread, call, arg).result : mpi_undecoded(call, arg);
}

#endif
