/* Booking calls to their sites. A site's figures follow those of its node. */
#ifndef CORE_STACKS_CALL_SITES_H
#define CORE_STACKS_CALL_SITES_H

#include "core/stacks/records.h"
#include "core/stacks/registers.h"
#include "core/thread.h"

/* A frame, as it is when its call returns. */
struct caller {
    uintptr_t pc, sp, fp;
};

/* Before its arguments, an MPI wrapper has its CFA and the address of its frame. While its site is
 * open, thread_call_frame points at them. */
static inline struct caller caller_of(const uintptr_t *arg)
{
    const uintptr_t *frame = (const uintptr_t *)arg[-1];
    return (struct caller){registers_plain_address(frame[1]), arg[-2], frame[0]};
}

/* That of the calling thread's latest timed MPI call, or NULL. It may be no record, and is then of
 * no node. */
extern __thread struct journal_call_site *thread_call_site __attribute__((visibility("hidden")));

/* The node has just been entered. */
static inline void call_site_enter(struct journal_call_site *site, const struct journal_node *node)
{
    thread_call_site = site;
    site->calls += !node->uncounted;
    site->ticks -= node->entered;
}

/* It has just been closed. */
static inline void call_site_leave(struct journal_call_site *site, const struct journal_node *node,
                                   int64_t end)
{
    site->ticks += end;
    if (__builtin_expect(node->uncounted, 0))
        site->calls += end != node->entered;
}

/* For a call that did not end by returning to its wrapper. Its node is closed by now. */
void call_site_abandon(const struct thread *thread);

#endif
