/* Calls that create and free communicators and windows. */
#include "mpi/routes.h"
#include "mpi/visit.h"

/* Announces the call, and returns what all ranks that make it have in common: the parent and its
 * count of collectives. */
static uint64_t announce_creation(struct thread *thread, const struct mpi_call *call,
                                  const word *arg)
{
    if (!call->comm) {
        visit_without_envelope(thread);
        return NO_COMMON_PARENT;
    }
    const struct route *route = route_announce_collective(thread, call, arg);
    if (call->joins_parents)
        return NO_COMMON_PARENT;
    return route->communicator ? route->communicator->id + route->communicator->collectives : 0;
}

int mpi_create_comm(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    uint64_t lineage = announce_creation(thread, call, arg);
    int result = visit_run(thread, call, arg).result;
    word comm = result == 0 ? abi_handle_at(arg[call->created], 0) : abi.comm_null;
    if (comm == abi.comm_null)
        return result;
    if (call->request)
        communicators_add_copy(comm, call->name, lineage, abi_handle(arg[call->comm]));
    else
        communicators_add(comm, call->name, lineage);
    return result;
}

int mpi_create_window(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_timed(call, arg);
    uint64_t lineage = announce_creation(thread, call, arg);
    int result = visit_run(thread, call, arg).result;
    if (result == 0)
        communicators_add_window(abi_handle_at(arg[call->created], 0), call->name, lineage);
    return result;
}

/* Forgets the handle first, since another thread may be given it before the call returns. That
 * holds for nested calls too: libraries free their communicators in attribute callbacks. */
int mpi_free_group_holder(const struct mpi_call *call, word *arg)
{
    word handle = abi.family && arg[1] ? abi_handle_at(arg[1], 0) : 0;
    if (handle && handle != abi.comm_world && handle != abi.comm_self)
        communicators_remove(handle);
    return mpi_timed(call, arg);
}
