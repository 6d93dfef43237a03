#include "mpi/routes.h"

#include "core/memory.h"

struct journal_peer *route_peer(struct thread *thread, int32_t rank)
{
    struct map *peers = &mpi_state(thread)->peers;
    uint64_t key = (uint32_t)rank + UINT64_C(1);
    struct journal_peer **known = map_find(peers, key);
    if (known)
        return *known;

    struct journal_peer *peer = process_append(sizeof *peer);
    if (!peer)
        return NULL;
    peer->rank = rank;
    journal_publish(&peer->record, RECORD_PEER);
    known = map_put(peers, key);
    if (known)
        *known = peer;
    return peer;
}

struct route *route_look_up(struct thread *thread, word handle, int rank)
{
    static __thread struct route uncached;
    struct mpi_thread *state = mpi_state(thread);
    if (!state->routes)
        state->routes = memory_get(ROUTE_CACHE_SIZE * sizeof *state->routes);
    struct route *route = state->routes ? &state->routes[route_slot(handle, rank)] : &uncached;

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
