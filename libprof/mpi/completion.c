/* Starting, completing and freeing requests: where the bytes of requests.h get booked. */
#include "core/memory.h"
#include "mpi/requests.h"
#include "mpi/routes.h"
#include "mpi/visit.h"

#include <string.h>

/* The requests given to a completion call, as they were before it. */
struct watched {
    size_t count;
    struct request *requests;
    word *handles;
    struct status *own_statuses;
    /* Most calls have one request, and some programs poll it millions of times. */
    struct request only_request;
    word only_handle;
    struct status only_status;
};

static size_t request_count(const struct mpi_call *call, const word *arg)
{
    int count = call->count ? (int)arg[call->count] : 1;
    return count > 0 && arg[call->requests] ? (size_t)count : 0;
}

static void *scratch(struct thread *thread, size_t size)
{
    struct mpi_thread *state = mpi_thread_state(thread);
    if (state && state->scratch_size < size) {
        memory_release(state->scratch, state->scratch_size);
        state->scratch = memory_get(2 * size);
        state->scratch_size = state->scratch ? 2 * size : 0;
    }
    return state ? state->scratch : NULL;
}

/* Copies the call's requests, and shows the first known one as what the thread is waiting for.
 * Returns false if none is known. */
HOT bool watch(struct thread *thread, const struct mpi_call *call, const word *arg,
               struct watched *watched)
{
    size_t count = watched->count = requests_exist() ? request_count(call, arg) : 0;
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
    if (count == 1 && !mpi_concurrent) {
        watched->only_handle = abi_handle_at(arg[call->requests], 0);
        requests_copy_unlocked(watched->only_handle, &watched->only_request);
    } else {
        requests_copy(arg[call->requests], count, watched->requests, watched->handles);
    }
    for (size_t i = 0; i < count; i++) {
        if (watched->requests[i].serial) {
            thread->shared->envelope = watched->requests[i].envelope;
            return true;
        }
    }
    return false;
}

static void start_one(struct thread *thread, word handle, struct journal_traffic *traffic)
{
    struct request request;
    if (!requests_start(handle, traffic, &request))
        return;
    if (request.communicator)
        request.communicator->collectives++;
    if (!traffic || request.kind == REQUEST_PERSISTENT_RECEIVE)
        return;
    if (request.kind != REQUEST_PERSISTENT_COLLECTIVE || request.sent || request.received)
        book_shared(traffic, request.sent, request.received);
    if (request.kind == REQUEST_PERSISTENT_SEND && request.envelope.peer != JOURNAL_NONE)
        peer_add_message(thread_peer(thread, request.envelope.peer), request.sent);
}

int mpi_start(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    struct watched watched;
    if (!thread || !watch(thread, call, arg, &watched))
        return mpi_timed(call, arg);
    struct visit visit = visit_run(thread, call, arg);
    for (size_t i = 0; visit.result == 0 && i < watched.count; i++) {
        /* Open MPI swaps the request for a new one while a buffered send still uses the old. */
        word handle = abi_handle_at(arg[call->requests], i);
        if (handle != watched.handles[i] && watched.requests[i].serial) {
            requests_finish(watched.handles[i], watched.requests[i].serial, true);
            requests_add(arg[call->requests] + i * abi.handle_size, &watched.requests[i]);
        }
        start_one(thread, handle, visit.traffic);
    }
    return visit.result;
}

/* Books what arrived for a request that has completed. */
static void book_arrival(const struct request *request, const void *status)
{
    uint64_t bytes = abi_status_bytes(status);
    if (request->kind == REQUEST_FILE) {
        if (bytes > request->received)
            bytes = request->received;
    } else if (abi_status_cancelled(status) || abi_status_source(status) == abi.proc_null) {
        return;
    }
    book_shared(request->traffic, 0, bytes);
}

/* `status` is NULL when the request went without telling what arrived. */
static void settle(const struct watched *watched, size_t index, word handles, const void *status)
{
    if (index >= watched->count || !watched->requests[index].serial)
        return;
    const struct request *request = &watched->requests[index];
    if (request->traffic && status)
        book_arrival(request, status);
    else if (request->traffic)
        process_note_gap(GAP_RECEIVE_UNSIZED, NULL);
    word handle = watched->handles[index];
    requests_finish(handle, request->serial, abi_handle_at(handles, index) != handle);
}

static void settle_vanished(const struct watched *watched, word handles)
{
    for (size_t i = 0; i < watched->count; i++)
        if (abi_handle_at(handles, i) != watched->handles[i])
            settle(watched, i, handles, NULL);
}

static void settle_completed(const struct watched *watched, const struct mpi_call *call,
                             const word *arg)
{
    if (call->flag && !*(const int *)arg[call->flag])
        return;
    /* All of them; or those that the call lists, one for "any" and `outcount` for "some". */
    const int *indices = call->index_out ? (const int *)arg[call->index_out] : NULL;
    int count = call->outcount ? *(const int *)arg[call->outcount]
                : indices      ? 1
                               : (int)watched->count;
    for (int i = 0; i < count; i++)
        settle(watched, (size_t)(indices ? indices[i] : i), arg[call->requests],
               (const char *)arg[call->status] + (size_t)i * abi.status_size);
}

int mpi_complete(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    struct watched watched;
    if (!thread || !watch(thread, call, arg, &watched))
        return mpi_timed(call, arg);
    if (arg[call->status] == abi.status_ignore) {
        size_t needed = call->index_out && !call->outcount ? 1 : watched.count;
        arg[call->status] = (word)memset(watched.own_statuses, 0, needed * abi.status_size);
    }
    int result = visit_run_as(thread, call, arg, NODE_MPI).result;
    if (result == 0)
        settle_completed(&watched, call, arg);
    else
        settle_vanished(&watched, arg[call->requests]);
    return result;
}

int mpi_free_request(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    struct watched watched;
    if (!thread || !watch(thread, call, arg, &watched))
        return mpi_timed(call, arg);
    int result = visit_run(thread, call, arg).result;
    settle_vanished(&watched, arg[call->requests]);
    return result;
}
