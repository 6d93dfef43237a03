#include "mpi/sends.h"

#include "core/memory.h"
#include "mpi/requests.h"
#include "mpi/visit.h"

struct send_note *send_notes;

void sends_start(void)
{
    if (!send_notes && abi.family && abi.family != ABI_OPEN_MPI)
        send_notes = memory_try(SEND_NOTES * sizeof *send_notes);
}

void sends_note_other(word handle_address)
{
    if (send_notes) {
        word handle = abi_handle_at(handle_address, 0);
        *send_note_for(handle) = (struct send_note){handle};
    }
}

void sends_follow(struct thread *thread, struct address to, uint64_t bytes, uint32_t node,
                  word handle_address)
{
    struct request spare, *request = requests_reserve(handle_address, &spare);
    request->kind = REQUEST_SEND;
    request->exchange.kind = SAMPLED_SEND;
    request->exchange.bytes = exchange_bytes(bytes);
    exchange_posted(thread, to, node, &request->exchange);
    requests_commit(handle_address, request, &spare);
}

int mpi_start_generalized(const struct mpi_call *call, word *arg)
{
    int result = visit_invoke(call, arg);
    if (result == 0)
        sends_note_other(arg[call->request]);
    return result;
}

/* Only its completion tells whether the send was stopped. Until then it counts as a gap. */
static void await_outcome(word handle_address)
{
    word handle;
    struct request request;
    requests_copy(handle_address, 1, &request, &handle);
    if (!request.serial)
        request = (struct request){.kind = REQUEST_SEND};
    else if ((request.kind != REQUEST_SEND && request.kind != REQUEST_PERSISTENT_SEND) ||
             request.is_cancelling)
        return;
    struct send_note note = send_notes ? *send_note_for(handle) : (struct send_note){0};
    if (note.handle == handle && !note.traffic)
        return;
    if (note.handle == handle) {
        request.traffic = note.traffic;
        request.peer = note.peer;
        request.sent = note.bytes;
    }
    request.is_cancelling = true;
    process_note_gap(GAP_SEND_CANCELLED, NULL);
    requests_add(handle_address, &request);
}

static void cancel_exchange(word handle_address)
{
    word handle;
    struct request request;
    requests_copy(handle_address, 1, &request, &handle);
    if (!request.serial)
        return;
    exchange_cancelling(&request.exchange);
    requests_set_exchange(handle, request.serial, &request.exchange);
}

int mpi_cancel(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (abi.family && arg[call->requests]) /* first, as the rank may be killed in the call */
        cancel_exchange(arg[call->requests]);
    if (!thread)
        return mpi_timed(call, arg);
    visit_without_envelope(thread);
    int result = visit_run(thread, call, arg).result;
    if (result == 0 && abi.family != ABI_OPEN_MPI)
        await_outcome(arg[call->requests]);
    return result;
}
