/* The communicators and windows that exist, and the world rank of each of their members. */
#ifndef MPI_COMMUNICATORS_H
#define MPI_COMMUNICATORS_H

#include "journal/layout.h"
#include "mpi/call.h"
#include "mpi/records.h"

/* A member that is late for a collective that need not wait for it may be waited for only in a
 * later one. So a gap ends only with a collective in which all have met, or with one of the same
 * sort.
 * It begins at the entry of that one, since a rank may lose its CPU inside. */
enum gap_sort {
    GAP_OF_MEETING,
    GAP_OF_ROOT,
    GAP_OF_LEAF,
    GAP_OF_GATHERING,
    GAP_OF_OTHERS,
    GAP_OF_LARGE_ROOTED,
    GAP_SORTS
};

/* Each record of a communicator begins one of these. */
struct communicator_with_hints {
    struct journal_communicator record;
    int64_t gaps_began[GAP_SORTS];
    bool is_numbered; /* one of its collectives has been */
    bool is_whole_world;
};

/* Changes whenever a handle or a channel goes, or a handle comes, so that threads know their caches
 * to be stale. */
extern uint32_t communicators_generation __attribute__((visibility("hidden")));

static inline void communicators_change(void)
{
    __atomic_fetch_add(&communicators_generation, 1, __ATOMIC_RELAXED);
}

/* Names the group that world ranks count in. It is kept until the process ends. */
void communicators_set_world(word group);

/* As a lineage: the members did not all make it from the same communicator. */
#define NO_COMMON_PARENT UINT64_MAX

/* Each registers a valid handle, in place of whatever had it before. `lineage` tells it from others
 * with the same members, and is the same on all of them. */
void communicators_add(word comm, const char *name, uint64_t lineage);
void communicators_add_window(word window, const char *name, uint64_t lineage);

/* For MPI_Comm_idup, whose result must not be queried yet. */
void communicators_add_copy(word comm, const char *name, uint64_t lineage, word original);

/* Says that its id or its counts may differ on other members, or that another may have that id. */
void communicators_doubt(word handle);

void communicators_remove(word handle);
void communicators_remove_all(void);

struct member {
    struct journal_communicator *communicator; /* NULL if the handle is not registered */
    int32_t world_rank;                        /* or JOURNAL_NONE, _ANY or _OUTSIDE */
};

/* Looks up a peer. Safe with any handle and rank: MPI is asked only about valid ones. */
struct member communicators_member(word handle, int rank);

#endif
