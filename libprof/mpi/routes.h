/* Routes: each thread's cache of what a communicator and a rank in it stand for. */
#ifndef MPI_ROUTES_H
#define MPI_ROUTES_H

#include "core/thread.h"
#include "mpi/abi.h"
#include "mpi/communicators.h"
#include "mpi/records.h"

enum {
    ROUTE_CACHE_SIZE = 512
};

struct route {
    word handle;
    int rank;
    uint32_t generation;
    int32_t world_rank;
    uint32_t communicator_offset;
    struct journal_communicator *communicator; /* NULL if the handle is not registered */
    struct journal_peer *peer;                 /* NULL until something is sent */
    /* Of its latest send and receive, or NULL; only if no two threads can be in MPI at once. */
    struct journal_channel *channels[2];
};

/* What the MPI source keeps for each thread. */
struct mpi_thread {
    struct route *routes; /* NULL until the first lookup */
    struct scratch *scratch;
    struct map peers;           /* world rank -> record */
    struct thread_sites *sites; /* NULL until the first call */
    struct polls *polls;        /* likewise, the first poll */
    struct traced_thread *traced;
};
SOURCE_THREAD_STATE(mpi, struct mpi_thread)

/* Returns the record of what this thread sent to a world rank, or NULL if there is no room. */
struct journal_peer *route_peer(struct thread *thread, int32_t rank);

struct route *route_look_up(struct thread *thread, word handle, int rank);

static inline size_t route_slot(word handle, int rank)
{
    return ((handle >> 4 ^ handle >> 12 ^ handle << 5) + (unsigned)rank) % ROUTE_CACHE_SIZE;
}

/* Returns the route, never NULL, valid until the thread's next lookup. Safe with any arguments. */
static inline struct route *route_find(struct thread *thread, word handle, int rank)
{
    handle = abi_handle(handle);
    struct route *routes = mpi_state(thread)->routes;
    if (__builtin_expect(routes != NULL, 1)) {
        struct route *route = &routes[route_slot(handle, rank)];
        uint32_t generation = __atomic_load_n(&communicators_generation, __ATOMIC_RELAXED);
        if (__builtin_expect(route->handle == handle && route->rank == rank &&
                                 route->generation == generation,
                             1))
            return route;
    }
    return route_look_up(thread, handle, rank);
}

/* Registers a communicator that came from no recorded call, now that MPI has accepted it. */
struct route *route_adopt(struct thread *thread, word comm, int rank);

/* Returns `route`, found before a call on `comm` that has since succeeded, or a better one. */
static inline struct route *route_confirm(struct thread *thread, struct route *route)
{
    return __builtin_expect(route->communicator != NULL, 1)
               ? route
               : route_adopt(thread, route->handle, route->rank);
}

static inline struct journal_envelope route_envelope(const struct route *route, int32_t tag)
{
    return (struct journal_envelope){route->world_rank, tag, route->communicator_offset};
}

/* Finds the route to a side's peer, and shows it as what the thread is waiting for. */
static inline struct route *route_announce(struct thread *thread, const struct side *side,
                                           word handle, const word *arg)
{
    struct route *route = route_find(thread, handle, (int)arg[side->peer]);
    int tag = (int)arg[side->tag];
    thread->shared->envelope = route_envelope(route, !side->tag ? JOURNAL_NONE
                                                     : tag < 0  ? JOURNAL_ANY
                                                                : tag);
    return route;
}

/* As route_announce for a call that is collective over its `comm` or `window`, which it also
 * counts. */
static inline struct route *route_announce_collective(struct thread *thread,
                                                      const struct mpi_call *call, const word *arg)
{
    int root = call->root ? (int)arg[call->root] : abi.proc_null;
    struct route *route = route_find(thread, arg[call->comm ? call->comm : call->window], root);
    thread->shared->envelope = route_envelope(route, JOURNAL_NONE);
    if (route->communicator) {
        route->communicator->collectives++;
        route->communicator->numbered++;
    }
    return route;
}

static inline void peer_add_message(struct journal_peer *peer, uint64_t bytes)
{
    if (peer) {
        peer->messages++;
        peer->bytes += bytes;
    }
}

static inline void route_add_message(struct thread *thread, struct route *route, uint64_t bytes)
{
    if (__builtin_expect(!route->peer, 0) && route->world_rank != JOURNAL_NONE)
        route->peer = route_peer(thread, route->world_rank);
    peer_add_message(route->peer, bytes);
}

#endif
