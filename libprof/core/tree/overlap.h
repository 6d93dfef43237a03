/* Regions that do not end in the order in which they began, or on the thread that began them.
 *
 * Every region is entered in its thread's tree. One that ends while others are open inside it is
 * closed where it stands, and then taken out of the thread's path. Of those inside it:
 *  - a free range, which has an id and may end anywhere, is detached. It keeps its place in the
 *    profile and its clock, but contains nothing more.
 *  - any other region goes on under its new parent, where it is not counted again. */
#ifndef CORE_TREE_OVERLAP_H
#define CORE_TREE_OVERLAP_H

#include "core/tree/tree.h"

/* The `handle` of a node that is open as an NVTX or ROCTx range ends in these two bits. It moves
 * with the region. jobprof.h's handles are odd. */
enum {
    RANGE_TAG = 2,
    RANGE_TAG_BITS = 2,
};

static inline bool node_is_range(const struct journal_node *node)
{
    return node->handle % (1U << RANGE_TAG_BITS) == RANGE_TAG;
}

/* A node on the thread's path may have been closed, and not yet taken out. */
static inline bool node_is_open(const struct journal_node *node)
{
    return __atomic_load_n(&node->ticks, __ATOMIC_RELAXED) < 0;
}

/* Whether the thread is in an MPI, PMIx or GPU call. No range may begin there. */
static inline bool thread_is_in_call(const struct thread *thread)
{
    const struct journal_node *node = thread_node(thread, thread->current);
    while (node->kind == NODE_REGION && !node_is_range(node))
        node = thread_node(thread, node->parent);
    return node->kind != NODE_REGION && node->kind != NODE_ROOT;
}

/* The id of a free range that is not recorded. */
#define OVERLAP_UNRECORDED UINT64_C(1)

/* Returns the current node's child of that name, or 0 if there is no room. */
typedef uint32_t region_finder(struct thread *thread, const char *name);

/* Begins a free range, and returns its id, which is never 0. The thread is in no call. */
uint64_t overlap_start(struct thread *thread, const char *name, region_finder *find);

/* From any thread. Ignores 0, and ids from before a fork. */
void overlap_end(uint64_t id);

/* Ends an open node anywhere on the calling thread's path, other than a free range. */
void overlap_close(struct thread *thread, uint32_t offset);

/* Takes closed nodes out of the calling thread's path. Inside a call, it leaves the thread stale.
 */
void overlap_settle(struct thread *thread);

/* For a thread that exits. Its free ranges outlive it, and the rest become plain regions. */
void overlap_release(struct thread *thread);

/* For the child of a fork. */
void overlap_forget_all(void);

#endif
