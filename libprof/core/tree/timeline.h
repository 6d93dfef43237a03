/* A thread's time in communication over the run, in a fixed number of bins whose width doubles as
 * needed. */
#ifndef CORE_TREE_TIMELINE_H
#define CORE_TREE_TIMELINE_H

#include "core/thread.h"

void timeline_start(struct thread *thread);

void timeline_add_across_bins(struct thread *thread, int64_t begin, int64_t end);

/* Adds a span of that time. Spans come in order. */
static inline void timeline_add(struct thread *thread, int64_t begin, int64_t end)
{
    if (__builtin_expect(end < thread->bin_end, 1))
        *thread->bin += end - begin;
    else
        timeline_add_across_bins(thread, begin, end);
}

#endif
