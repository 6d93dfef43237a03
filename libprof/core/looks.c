#include "core/looks.h"

#include <errno.h>

enum {
    USUAL_PERIOD = 1 << 21 /* ticks */
};

void look_now(struct thread *thread, uint32_t node, const struct plain_call *call, int64_t now)
{
    int saved_errno = errno;
    thread->looks.due = INT64_MAX; /* for a signal handler that interrupts this */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->looks.period = USUAL_PERIOD;
    int64_t began = thread->looks.stretch_began ? thread->looks.stretch_began : now;
    int64_t weight = now - began > thread->looks.period ? now - began : thread->looks.period;
    CALL_SOURCES(looked, thread, &(struct look){began, now, weight, node, call});

    /* At random, so as not to keep step with a loop. */
    thread->looks.random = thread->looks.random * 1664525 + 1013904223;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->looks.due = now + thread->looks.period / 2 +
                        (thread->looks.period * (thread->looks.random >> 16) >> 16);
    errno = saved_errno;
}
