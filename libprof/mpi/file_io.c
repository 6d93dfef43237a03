/* MPI-IO's reads and writes. A read counts what it got, which near the file's end is less than it
 * asked for. */
#include "mpi/requests.h"
#include "mpi/visit.h"

int mpi_file_transfer(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    bool reads = call->receive.type;
    struct status own;
    const void *status = reads && call->status ? abi_demand_status(&arg[call->status], &own) : NULL;
    visit_without_envelope(thread);
    struct visit visit = visit_run(thread, call, arg);
    if (!visit.traffic)
        return visit.result;

    uint64_t bytes = side_bytes(call, reads ? &call->receive : &call->send, arg);
    if (status && abi_status_bytes(status) < bytes)
        bytes = abi_status_bytes(status);
    if (!reads || status) {
        book(visit.traffic, reads ? 0 : bytes, reads ? bytes : 0);
        return visit.result;
    }
    struct request request = {.kind = REQUEST_FILE,
                              .traffic = visit.traffic,
                              .received = bytes,
                              .envelope = thread->shared->envelope};
    if (call->request)
        requests_add(arg[call->request], &request);
    else
        requests_add_split(arg[1], &request);
    return visit.result;
}

int mpi_file_split_end(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    struct request read;
    if (!thread || !requests_take_split(arg[1], &read))
        return mpi_timed(call, arg);
    struct status own;
    const void *status = abi_demand_status(&arg[call->status], &own);
    visit_without_envelope(thread);
    int result = visit_run(thread, call, arg).result;
    if (result != 0) {
        process_note_gap(GAP_RECEIVE_UNSIZED, call->name);
        return result;
    }
    uint64_t bytes = abi_status_bytes(status);
    book_shared(read.traffic, 0, bytes < read.received ? bytes : read.received);
    return result;
}
