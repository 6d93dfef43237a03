/* MPI-IO's reads and writes. A read counts what it got, which near the file's end is less than it
 * asked for; split collectives, which tell that to a later call, count what they asked for. */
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

    uint64_t bytes = abi_side_bytes(call, reads ? &call->receive : &call->send, arg);
    if (status && abi_status_bytes(status) < bytes)
        bytes = abi_status_bytes(status);
    if (reads && call->request)
        requests_add(arg[call->request], &(struct request){.kind = REQUEST_FILE,
                                                           .traffic = visit.traffic,
                                                           .received = bytes,
                                                           .envelope = thread->shared->envelope});
    else
        book(visit.traffic, reads ? 0 : bytes, reads ? bytes : 0);
    return visit.result;
}
