/* The record of each place from which a thread makes each MPI call. */
#ifndef MPI_SITES_H
#define MPI_SITES_H

#include "core/stacks/call_sites.h"
#include "mpi/callers.h"

/* An address as the name of a shortcut. No real name is like it, and none outlasts an unloading. */
static inline const char *site_name(uintptr_t pc)
{
    uint64_t unloadings = __atomic_load_n(&modules_unloadings, __ATOMIC_RELAXED);
    return (const char *)(~pc ^ unloadings << 48);
}

static inline struct shortcut *site_shortcut(struct thread *thread, uint32_t node, uintptr_t pc)
{
    return &thread->shortcuts[(pc + node / JOURNAL_ALIGN) % THREAD_SHORTCUTS];
}

static inline bool site_shortcut_fits(const struct shortcut *shortcut, uint32_t node, uintptr_t pc)
{
    return shortcut->name == site_name(pc) && shortcut->parent == node;
}

struct journal_call_site *site_look_up(struct thread *thread, uint32_t node,
                                       const struct mpi_call *call, const word *arg);

/* Returns the site of a wrapper's call in its node. Where there is no room, that is a stand-in that
 * nobody reads. It does not change errno. */
static inline __attribute__((always_inline)) struct journal_call_site *
visit_site(struct thread *thread, uint32_t node, const struct mpi_call *call, const word *arg)
{
    uintptr_t pc = caller_of(arg).pc;
    const struct shortcut *shortcut = site_shortcut(thread, node, pc);
    if (__builtin_expect(site_shortcut_fits(shortcut, node, pc), 1))
        return (struct journal_call_site *)(thread->journal + shortcut->node);
    return site_look_up(thread, node, call, arg);
}

/* After visit_site: whether every call that returns to the same address has that site too, for as
 * long as site_name of it stays the same. */
static inline bool site_is_direct(struct thread *thread, uint32_t node, const word *arg)
{
    uintptr_t pc = caller_of(arg).pc;
    return site_shortcut_fits(site_shortcut(thread, node, pc), node, pc);
}

/* Moves the figures of a node's sites, as the node's own are moved. */
void sites_move(struct thread *thread, uint32_t node, uint32_t into);

#endif
