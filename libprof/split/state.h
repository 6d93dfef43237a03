/* What the files of this source keep for each thread. */
#ifndef SPLIT_STATE_H
#define SPLIT_STATE_H

#include "core/looks.h"
#include "split/records.h"

struct split_thread {
    struct journal_thread_times *times; /* NULL if there was no room */
    struct journal_times_bins *bins;    /* NULL in a short life */
    struct map regions;                 /* node -> offset of its journal_region_times */
    uint32_t waited_in;                 /* the node of its latest call that waits */
    bool is_booking;                    /* for a signal handler that interrupts that */
    bool minds_company;
};
SOURCE_THREAD_STATE(split, struct split_thread)

/* Returns the outermost MPI, PMIx or GPU call that the node is or lies in, or NULL. */
static inline const struct journal_node *call_around(const struct thread *thread, uint32_t offset)
{
    const struct journal_node *call = NULL, *node = thread_node(thread, offset);
    for (; node->kind != NODE_ROOT; node = thread_node(thread, node->parent))
        call = node->kind != NODE_REGION ? node : call;
    return call;
}

#endif
