/* Starting, completing and freeing requests: where the bytes of requests.h get booked. */
#include "mpi/completion.h"

#include "core/memory.h"
#include "mpi/polls/run.h"
#include "mpi/records.h"
#include "mpi/requests.h"
#include "mpi/routes.h"
#include "mpi/sends.h"
#include "mpi/visit.h"

#include <string.h>

/* The requests given to a completion call, as they were before it. */
struct watched {
    size_t count;
    word array; /* where the program keeps their handles */
    struct request *requests;
    word *handles;
    struct status *own_statuses;
    struct thread *thread;
    struct completing_call call; /* once it has been made */
    /* Most calls have one request. */
    struct request only_request;
    word only_handle;
    struct status only_status;
};

static size_t request_count(const struct mpi_call *call, const word *arg, word array)
{
    int count = call->count ? (int)arg[call->count] : 1;
    return count > 0 && array ? (size_t)count : 0;
}

struct scratch {
    size_t size;
    uint64_t words[];
};

static void *scratch(struct thread *thread, size_t size)
{
    struct mpi_thread *state = mpi_state(thread);
    if (!state->scratch || state->scratch->size < sizeof(struct scratch) + size) {
        if (state->scratch)
            memory_release(state->scratch, state->scratch->size);
        if (!(state->scratch = memory_get(2 * size))) {
            exchanges_stop(); /* requests now start and end unseen */
            return NULL;
        }
        state->scratch->size = 2 * size;
    }
    return state->scratch->words;
}

/* Copies the call's requests, and shows the first with an envelope as what the thread is waiting
 * for. Returns false if none is known. */
HOT bool watch(struct thread *thread, const struct mpi_call *call, const word *arg, word array,
               struct watched *watched)
{
    size_t count = watched->count = requests_exist() ? request_count(call, arg, array) : 0;
    watched->array = array;
    watched->thread = thread;
    size_t each = sizeof(struct request) + sizeof(word) + sizeof(struct status);
    if (count == 1) {
        watched->requests = &watched->only_request;
        watched->handles = &watched->only_handle;
        watched->own_statuses = &watched->only_status;
    } else if (count && (watched->requests = scratch(thread, count * each))) {
        watched->handles = (word *)(watched->requests + count);
        watched->own_statuses = (struct status *)(watched->handles + count);
    } else {
        return false;
    }
    if (mpi_concurrent) {
        requests_copy(array, count, watched->requests, watched->handles);
    } else if (count == 1) {
        watched->only_handle = abi_handle_at(array, 0);
        requests_copy_unlocked(watched->only_handle, &watched->only_request);
    } else {
        for (size_t i = 0; i < count; i++) {
            watched->handles[i] = abi_handle_at(array, i);
            requests_copy_unlocked(watched->handles[i], &watched->requests[i]);
        }
    }
    bool is_any_known = false;
    for (const struct request *at = watched->requests; at < watched->requests + count; at++) {
        if (at->serial && at->kind > REQUEST_COLLECTIVE) {
            thread->shared->envelope = at->envelope;
            exchange_awaited(&at->exchange);
            return true;
        }
        is_any_known |= at->serial != 0;
    }
    visit_without_envelope(thread);
    return is_any_known;
}

/* That of a persistent send or receive. Its communicator's record may have gone to another. */
static struct address address_of_persistent(const struct thread *thread,
                                            const struct request *request)
{
    const struct journal_communicator *communicator =
        (const void *)(thread->journal + request->envelope.communicator);
    bool is_known =
        request->envelope.communicator && communicator->id == request->exchange.communicator;
    return (struct address){is_known ? communicator : NULL, request->envelope.peer,
                            request->envelope.tag};
}

static bool is_persistent_message(const struct request *request)
{
    return request->serial && request->exchange.kind != SAMPLED_UNKNOWN &&
           (request->kind == REQUEST_PERSISTENT_SEND ||
            request->kind == REQUEST_PERSISTENT_RECEIVE);
}

static void post_exchange(struct thread *thread, word handle, struct request *request,
                          uint32_t node)
{
    if (request->kind == REQUEST_PERSISTENT_COLLECTIVE)
        exchange_restarted(thread, &request->exchange, node);
    else if (is_persistent_message(request))
        exchange_posted(thread, address_of_persistent(thread, request), node, &request->exchange);
    else
        request->exchange.state = EXCHANGE_UNNUMBERED;
    requests_set_exchange(handle, request->serial, &request->exchange);
}

static void start_one(struct thread *thread, word handle, const struct visit *visit)
{
    struct journal_traffic *traffic = visit->traffic;
    struct request request;
    if (!requests_start(handle, traffic, &request))
        return;
    post_exchange(thread, handle, &request, visit->node);
    if (request.kind == REQUEST_PERSISTENT_COLLECTIVE && request.communicator)
        request.communicator->collectives++;
    if (request.kind == REQUEST_PERSISTENT_RECEIVE)
        return;
    if (traffic &&
        (request.kind != REQUEST_PERSISTENT_COLLECTIVE || request.sent || request.received))
        book_shared(traffic, request.sent, request.received);
    if (request.kind != REQUEST_PERSISTENT_SEND)
        return;
    struct journal_peer *peer = traffic && request.envelope.peer != JOURNAL_NONE
                                    ? route_peer(thread, request.envelope.peer)
                                    : NULL;
    peer_add_message(peer, request.sent);
    if (send_notes)
        *send_note_for(handle) = (struct send_note){handle, traffic, peer, request.sent};
}

int mpi_start(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    struct watched watched;
    if (!thread && requests_exist())
        exchanges_stop();
    if (!thread || !watch(thread, call, arg, arg[call->requests], &watched))
        return mpi_timed(call, arg);
    for (size_t i = 0; mpi_concurrent && i < watched.count; i++)
        if (is_persistent_message(&watched.requests[i]))
            exchange_begins(thread, address_of_persistent(thread, &watched.requests[i]),
                            watched.requests[i].kind == REQUEST_PERSISTENT_RECEIVE);
    struct visit visit = visit_run(thread, call, arg);
    if (visit.result != 0) /* some may have been started */
        exchanges_stop();
    for (size_t i = 0; visit.result == 0 && i < watched.count; i++) {
        /* Open MPI swaps the request for a new one while a buffered send still uses the old. */
        word handle = abi_handle_at(arg[call->requests], i);
        if (handle != watched.handles[i] && watched.requests[i].serial) {
            requests_finish(watched.handles[i], watched.requests[i].serial, true);
            requests_add(arg[call->requests] + i * abi.handle_size, &watched.requests[i]);
        }
        start_one(thread, handle, &visit);
    }
    return visit.result;
}

/* Returns false if the request has received no message. */
HOT bool find_arrival(const struct request *request, const void *status, uint64_t *bytes)
{
    *bytes = abi_status_bytes(status);
    if (request->kind != REQUEST_FILE)
        return !abi_status_cancelled(status) && abi_status_source(status) != abi.proc_null;
    if (*bytes > request->received)
        *bytes = request->received;
    return true;
}

static void settle_cancelled_send(const struct request *send, const void *status)
{
    if (!status)
        return;
    if (abi_status_cancelled(status)) {
        if (!send->traffic)
            return;
        unbook(send->traffic, send->sent, 0);
        if (send->peer) {
            send->peer->messages--;
            send->peer->bytes -= send->sent;
        }
    }
    process_count_gap(GAP_SEND_CANCELLED, -1, NULL);
}

HOT void settle_receive(const struct request *request, const void *status)
{
    uint64_t bytes;
    if (!status) {
        if (request->is_shown) /* Open MPI shows a truncated message as a good one */
            unbook(request->traffic, 0, request->shown);
        process_note_gap(GAP_RECEIVE_UNSIZED, NULL);
    } else if (!request->is_shown && find_arrival(request, status, &bytes)) {
        /* Open MPI may return success for a persistent receive that it has truncated. */
        if (request->kind == REQUEST_PERSISTENT_RECEIVE && bytes > request->received)
            process_note_gap(GAP_RECEIVE_UNSIZED, NULL);
        else
            book_shared(request->traffic, 0, bytes);
    }
}

HOT bool has_exchange(const struct watched *watched, size_t index)
{
    return index < watched->count && watched->requests[index].serial &&
           watched->requests[index].exchange.state != EXCHANGE_IDLE;
}

/* `status` is NULL if the request failed. */
HOT void settle_here(const struct watched *watched, size_t index, const void *status)
{
    if (index >= watched->count || !watched->requests[index].serial)
        return;
    const struct request *request = &watched->requests[index];
    if (__builtin_expect(request->is_cancelling, 0))
        settle_cancelled_send(request, status);
    else if (request->traffic)
        settle_receive(request, status);
    if (request->exchange.state != EXCHANGE_IDLE && status)
        exchange_completed(watched->thread, &request->exchange, &watched->call, status);
    else if (request->exchange.state != EXCHANGE_IDLE)
        exchange_abandoned(&request->exchange);
    word handle = watched->handles[index];
    requests_finish(handle, request->serial, abi_handle_at(watched->array, index) != handle);
}

static __attribute__((noinline)) void settle(const struct watched *watched, size_t index,
                                             const void *status)
{
    settle_here(watched, index, status);
}

static void settle_failed(const struct watched *watched, size_t index)
{
    settle(watched, index, NULL);
}

/* Those that a call reports on: all, one for "any", or `outcount` for "some". */
struct reported {
    int count;
    const int *indices;
    const char *statuses;
};

HOT struct reported reported_by(const struct watched *watched, const struct mpi_call *call,
                                const word *arg)
{
    const int *indices = call->index_out ? (const int *)arg[call->index_out] : NULL;
    int count = call->outcount ? *(const int *)arg[call->outcount]
                : indices      ? 1
                               : (int)watched->count;
    return (struct reported){count, indices, (const char *)arg[call->status]};
}

HOT size_t index_of(const struct reported *reported, int place)
{
    return (size_t)(reported->indices ? reported->indices[place] : place);
}

HOT const void *status_of(const struct reported *reported, int place)
{
    return reported->statuses + (size_t)place * abi.status_size;
}

HOT bool is_in_vain(const struct mpi_call *call, const word *arg)
{
    return call->flag && !*(const int *)arg[call->flag];
}

HOT bool has_one_status(const struct mpi_call *call)
{
    return !call->count || (call->index_out && !call->outcount);
}

HOT void demand_statuses(const struct watched *watched, const struct mpi_call *call, word *arg)
{
    if (arg[call->status] != abi.status_ignore)
        return;
    if (has_one_status(call))
        watched->own_statuses[0] = (struct status){{0}};
    else
        memset(watched->own_statuses, 0, watched->count * abi.status_size);
    arg[call->status] = (word)watched->own_statuses;
}

static void settle_after_error(const struct watched *watched, const struct mpi_call *call,
                               const word *arg, int error)
{
    int class = abi_error_class(error);
    if (class == abi.error_in_status && !has_one_status(call)) {
        struct reported reported = reported_by(watched, call, arg);
        for (int i = 0; i < reported.count; i++) {
            int own_error = abi_status_error(status_of(&reported, i));
            if (!own_error || abi_error_class(own_error) != abi.error_pending)
                settle(watched, index_of(&reported, i), own_error ? NULL : status_of(&reported, i));
        }
        return;
    }
    /* A persistent request that fails may keep its handle. */
    size_t blamed = SIZE_MAX;
    if (has_one_status(call) && class != abi.error_argument && class != abi.error_request &&
        !is_in_vain(call, arg))
        blamed = call->index_out ? (size_t) * (const int *)arg[call->index_out] : 0;
    for (size_t i = 0; i < watched->count; i++)
        if (i == blamed || abi_handle_at(watched->array, i) != watched->handles[i])
            settle_failed(watched, i);
}

/* Whether Open MPI's MPI_Waitall reports a failed persistent request depends on whether it is given
 * statuses, one way or the other by release. So it gets none of ours where that can be helped: such
 * a request outlives the call, with its status inside. */
HOT bool has_statuses_in_requests(const struct watched *watched, const struct mpi_call *call,
                                  const word *arg)
{
    if (call->index != INDEX_MPI_Waitall || !abi.status_in_request_at ||
        arg[call->status] != abi.status_ignore)
        return false;
    for (const struct request *at = watched->requests; at < watched->requests + watched->count;
         at++)
        if (at->serial && at->kind != REQUEST_PERSISTENT_RECEIVE &&
            (at->traffic || (at->kind == REQUEST_RECEIVE && exchange_needs_status(&at->exchange))))
            return false;
    return true;
}

static void settle_by_requests(struct watched *watched, bool has_failed)
{
    /* Of one that is gone. It has no use for more, as Open MPI cancels no send. */
    static const struct status success;
    watched->call.requests = 0;
    for (size_t i = 0; i < watched->count; i++)
        watched->call.requests += has_exchange(watched, i);
    for (size_t i = 0; i < watched->count; i++) {
        word handle = watched->handles[i];
        const void *status = (const char *)handle + abi.status_in_request_at;
        int is_complete = true;
        if (!watched->requests[i].serial)
            continue;
        bool is_gone = abi_handle_at(watched->array, i) != handle;
        if (has_failed && !is_gone)
            query.Request_get_status(handle, &is_complete, abi.status_ignore);
        if (is_gone)
            settle(watched, i, has_failed || watched->requests[i].traffic ? NULL : &success);
        else if (is_complete && (watched->requests[i].traffic || has_exchange(watched, i)))
            settle(watched, i, abi_status_error(status) ? NULL : status);
    }
}

HOT void count_exchanges(struct watched *watched, const struct reported *reported)
{
    watched->call.requests = 0;
    for (int i = 0; i < reported->count; i++)
        watched->call.requests += has_exchange(watched, index_of(reported, i));
    if (__builtin_expect(!watched->call.requests, 0)) {
        watched->call.requests = 1;
        exchange_without_number(SAMPLED_UNKNOWN, &watched->call);
    }
}

HOT void settle_reported(struct watched *watched, const struct mpi_call *call, const word *arg)
{
    struct reported reported = reported_by(watched, call, arg);
    count_exchanges(watched, &reported);
    for (int i = 0; i < reported.count; i++)
        settle_here(watched, index_of(&reported, i), status_of(&reported, i));
}

/* For a call none of whose requests is followed. */
static int complete_others(struct thread *thread, const struct mpi_call *call, const word *arg)
{
    word array = arg[call->requests];
    size_t left = request_count(call, arg, array);
    while (left && (abi_is_spent(abi_handle_at(array, left - 1)) ||
                    abi_handle_at(array, left - 1) == abi.request_null))
        left--;
    visit_without_envelope(thread);
    struct visit visit = visit_run(thread, call, arg);
    struct completing_call wait = completing_call_of(thread, visit.node);
    exchange_without_number(left ? SAMPLED_UNKNOWN : SAMPLED_ALONE, &wait);
    return visit.result;
}

int mpi_complete(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    struct watched watched;
    if (!thread)
        return mpi_timed(call, arg);
    if (!watch(thread, call, arg, arg[call->requests], &watched))
        return complete_others(thread, call, arg);
    if (has_statuses_in_requests(&watched, call, arg)) {
        struct visit visit = visit_run(thread, call, arg);
        watched.call = completing_call_of(thread, visit.node);
        settle_by_requests(&watched, visit.result != 0);
        return visit.result;
    }
    demand_statuses(&watched, call, arg);
    struct visit visit = visit_run_as(thread, call, arg, NODE_MPI);
    int result = visit.result;
    watched.call = completing_call_of(thread, visit.node);
    if (__builtin_expect(result != 0, 0))
        settle_after_error(&watched, call, arg, result);
    else
        settle_reported(&watched, call, arg);
    return result;
}

/* Books a request that has completed, and that the program may now free without waiting for it. */
static void show(const struct watched *watched, size_t index, const void *status)
{
    if (index >= watched->count || !watched->requests[index].serial)
        return;
    const struct request *request = &watched->requests[index];
    uint64_t bytes;
    if (request->is_shown)
        return;
    if (request->traffic && !request->is_cancelling && find_arrival(request, status, &bytes) &&
        (request->kind != REQUEST_PERSISTENT_RECEIVE || bytes <= request->received)) {
        book_shared(request->traffic, 0, bytes);
        if (has_exchange(watched, index))
            exchange_completed(watched->thread, &request->exchange, &watched->call, status);
        requests_show(watched->handles[index], request->serial, bytes);
    } else {
        settle(watched, index, status);
    }
}

static void settle_poll(struct watched *watched, const struct mpi_call *call, const word *arg,
                        int result)
{
    if (result == 0 && (is_in_vain(call, arg) || (call->outcount && !*(int *)arg[call->outcount])))
        return;
    watched->call = poll_finding(watched->thread);
    if (result != 0) {
        settle_after_error(watched, call, arg, result);
    } else if (call->leaves_requests) {
        struct reported reported = reported_by(watched, call, arg);
        count_exchanges(watched, &reported);
        for (int i = 0; i < reported.count; i++)
            show(watched, index_of(&reported, i), status_of(&reported, i));
    } else {
        settle_reported(watched, call, arg);
    }
}

HOT word array_of(const struct mpi_call *call, const word *arg)
{
    return call->handle ? (word)&arg[call->handle] : arg[call->requests];
}

bool completion_has_no_request(const struct mpi_call *call, const word *arg, const word *handles)
{
    word array = handles && call->requests ? (word)handles : array_of(call, arg);
    size_t count = request_count(call, arg, array);
    for (size_t i = 0; i < count; i++)
        if (abi_handle_at(array, i) != abi.request_null)
            return false;
    return true;
}

static void note_other_finding(struct thread *thread)
{
    struct completing_call poll = poll_finding(thread);
    exchange_without_number(SAMPLED_UNKNOWN, &poll);
}

int completion_poll(struct thread *thread, const struct mpi_call *call, word *arg)
{
    struct watched watched;
    bool is_idle = completion_has_no_request(call, arg, NULL);
    if (!watch(thread, call, arg, array_of(call, arg), &watched)) {
        visit_without_envelope(thread);
        int result = poll_run(thread, call, arg, is_idle);
        if (result == 0 && !is_idle && *(const int *)arg[call->flag ? call->flag : call->outcount])
            note_other_finding(thread);
        return result;
    }
    demand_statuses(&watched, call, arg);
    int result = poll_run(thread, call, arg, is_idle);
    settle_poll(&watched, call, arg, result);
    return result;
}

void completion_settle_late(struct thread *thread, const struct mpi_call *call, const word *arg,
                            const word *handles, int result)
{
    struct watched watched;
    word array = array_of(call, arg);
    if (!watch(thread, call, arg, call->requests ? (word)handles : array, &watched)) {
        visit_without_envelope(thread);
        note_other_finding(thread);
        return;
    }
    watched.array = array;
    settle_poll(&watched, call, arg, result);
}

int mpi_free_request(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    struct watched watched;
    if (!thread || !watch(thread, call, arg, arg[call->requests], &watched))
        return mpi_timed(call, arg);
    int result = visit_run(thread, call, arg).result;
    if (abi_handle_at(watched.array, 0) == watched.handles[0])
        return result;
    if (watched.requests[0].is_shown)
        requests_finish(watched.handles[0], watched.requests[0].serial, true);
    else
        settle_failed(&watched, 0);
    return result;
}
