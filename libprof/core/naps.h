/* Sleeps and yields. Between the empty polls of a loop that only waits, they are communication.
 *
 * That is known only once the next poll comes. So a nap that follows an empty poll is *held*: it
 * ends no stretch (see core/looks.h), and the next poll claims the whole stretch. If none does, the
 * nap is time off the CPU in a stretch of the program, like any that no wrapper saw. */
#ifndef CORE_NAPS_H
#define CORE_NAPS_H

#include "core/looks.h"

struct naps {
    int64_t held_in; /* the start of the stretch whose naps are held */
    int64_t ticks;   /* of all naps since the latest timed poll, held or not */
    int64_t ended;   /* the latest */
    /* While the thread spins in a loop that only waits: its poll's node, and how far that holds. */
    uint32_t spins_in;
    int64_t spins_from, spins_until;
};

extern __thread struct naps naps __attribute__((visibility("hidden")));

/* Returns the poll that this moment will be booked to though the thread is between two, or 0. */
static inline uint32_t waiting_poll_node(const struct thread *thread)
{
    return naps.spins_from == thread->looks.stretch_began && process_now() < naps.spins_until
               ? naps.spins_in
               : 0;
}

/* Those that MPI takes inside a call do not count. */
static inline void nap_add(int64_t began, int64_t ended)
{
    if (!thread_call_frame && ended > began) {
        naps.ticks += ended - began;
        naps.ended = ended;
    }
}

struct nap {
    bool is_held;
    struct plain_visit visit;
};

/* In place of plain_call_begins and plain_call_ends, for a call that only lets time pass. */
static inline struct nap nap_begins(struct thread *thread, const struct plain_call *call)
{
    if (naps.held_in && naps.held_in == thread->looks.stretch_began)
        return (struct nap){true, {.began = process_now()}};
    return (struct nap){false, plain_call_begins(thread, call)};
}

static inline void nap_ends(struct thread *thread, const struct plain_call *call, struct nap nap)
{
    int64_t now = nap.is_held ? process_now() : plain_call_ends(thread, call, nap.visit);
    nap_add(nap.visit.began, now);
}

#endif
