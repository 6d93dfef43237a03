/* Calls that create and free communicators and windows. */
#include "mpi/collectives.h"
#include "mpi/visit.h"
#include "mpi/waits/exchanges.h"

struct creation {
    int result;
    /* What all ranks that make it have in common: the parent and its count of collectives. */
    uint64_t lineage;
    bool is_ambiguous;
    uint64_t orphans_before;
};

/* Those with no common parent are told apart by their order, which threads may swap. The halves
 * count those that have been begun, and those that are being made. */
static uint64_t orphans;
#define ONE_ORPHAN (UINT64_C(1) << 32 | 1)

static struct creation create(struct thread *thread, const struct mpi_call *call, const word *arg)
{
    struct creation creation = {.lineage = NO_COMMON_PARENT};
    const struct route *route = call->comm ? route_announce_collective(thread, call, arg) : NULL;
    if (!route)
        visit_without_envelope(thread);
    if (route && !call->joins_parents) {
        const struct journal_communicator *parent = route->communicator;
        creation.lineage = parent ? parent->id + parent->numbered : 0;
        creation.is_ambiguous = !parent || parent->is_ambiguous;
    } else {
        creation.orphans_before = __atomic_fetch_add(&orphans, ONE_ORPHAN, __ATOMIC_RELAXED);
    }
    struct visit visit = visit_run(thread, call, arg);
    creation.result = visit.result;
    if (route && visit.result == 0)
        collective_follow(thread, call, arg, route, (struct bytes){0, 0}, visit.node);
    else if (route)
        exchange_collective_failed(route);
    return creation;
}

/* `handle` has been registered, or is 0. */
static void conclude(struct creation creation, word handle)
{
    if (creation.lineage == NO_COMMON_PARENT) {
        uint64_t now = __atomic_fetch_sub(&orphans, 1, __ATOMIC_RELAXED);
        creation.is_ambiguous =
            (uint32_t)creation.orphans_before || now != creation.orphans_before + ONE_ORPHAN;
    }
    if (handle && creation.is_ambiguous)
        communicators_doubt(handle);
}

int mpi_create_comm(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_undecoded(call, arg);
    struct creation creation = create(thread, call, arg);
    word comm = creation.result == 0 ? abi_handle_at(arg[call->created], 0) : abi.comm_null;
    if (comm == abi.comm_null)
        comm = 0;
    else if (call->request)
        communicators_add_copy(comm, call->name, creation.lineage, abi_handle(arg[call->comm]));
    else
        communicators_add(comm, call->name, creation.lineage);
    conclude(creation, comm);
    return creation.result;
}

int mpi_create_window(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_undecoded(call, arg);
    struct creation creation = create(thread, call, arg);
    word window = creation.result == 0 ? abi_handle_at(arg[call->created], 0) : 0;
    if (window)
        communicators_add_window(window, call->name, creation.lineage);
    conclude(creation, window);
    return creation.result;
}

/* Forgets the handle first, since another thread may be given it before the call returns. That
 * holds for nested calls too: libraries free their communicators in attribute callbacks. */
int mpi_free_group_holder(const struct mpi_call *call, word *arg)
{
    word handle = abi.family && arg[1] ? abi_handle_at(arg[1], 0) : 0;
    if (handle && handle != abi.comm_world && handle != abi.comm_self) {
        exchanges_release(handle);
        communicators_remove(handle);
    }
    return mpi_timed(call, arg);
}
