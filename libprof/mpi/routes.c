#include "mpi/routes.h"

#include "core/memory.h"

struct mpi_thread *mpi_thread_state(struct thread *thread)
{
    if (!thread->source_state[SOURCE_MPI])
        thread->source_state[SOURCE_MPI] = memory_get(sizeof(struct mpi_thread));
    return thread->source_state[SOURCE_MPI];
}

struct route *route_look_up(struct thread *thread, word handle, int rank)
{
    static __thread struct route uncached;
    struct mpi_thread *state = mpi_thread_state(thread);
    struct route *route = state ? &state->routes[route_slot(handle, rank)] : &uncached;

    uint32_t generation = __atomic_load_n(&communicators_generation, __ATOMIC_RELAXED);
    struct member member = communicators_member(handle, rank);
    bool recorded = member.communicator && member.communicator->record.size;
    *route = (struct route){
        .handle = handle,
        .rank = rank,
        .generation = generation,
        .world_rank = member.world_rank,
        .communicator_offset = recorded ? process_offset_of(member.communicator) : 0,
        .communicator = member.communicator,
    };
    return route;
}

struct route *route_adopt(struct thread *thread, word comm, int rank)
{
    communicators_add(comm, "unknown origin", 0);
    return route_look_up(thread, comm, rank);
}

struct route *route_announce_collective(struct thread *thread, const struct mpi_call *call,
                                        const word *arg)
{
    int root = call->root ? (int)arg[call->root] : abi.proc_null;
    struct route *route = route_find(thread, arg[call->comm], root);
    thread->shared->envelope = route_envelope(route, JOURNAL_NONE);
    if (route->communicator)
        route->communicator->collectives++;
    return route;
}
