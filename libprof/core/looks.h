/* Looking closer only when time has passed.
 *
 * A thread's life is a row of stretches, which end wherever the library reads the clock: where a
 * region or a call begins or ends. A look is due about every millisecond, and is taken at the end
 * of the stretch in which it fell due. So a stretch is looked at with a chance in proportion to its
 * length, a long one always is, and any other costs one comparison. */
#ifndef CORE_LOOKS_H
#define CORE_LOOKS_H

#include "core/thread.h"

/* Calls that are timed, but are no nodes of the tree. Their wrappers run in signal handlers. */
enum plain_kind {
    PLAIN_FILE,
    PLAIN_BLOCKING, /* sleeps, or waits for a lock, a pipe, a socket or a child */
    PLAIN_KINDS
};

/* An array and no pointer, so that a table of them needs no relocation. */
struct plain_call {
    char name[23];
    uint8_t kind;
};

struct look {
    int64_t began, ended; /* the stretch, in recorded ticks */
    /* The time that the stretch stands for: its own, or if that is less the time between looks. */
    int64_t weight;
    uint32_t node;                 /* the innermost that was open during it */
    const struct plain_call *call; /* or NULL, if the stretch was none */
};

void look_now(struct thread *thread, uint32_t node, const struct plain_call *call, int64_t now);

/* The calling thread has been in that node, and perhaps in that call, until now. */
static inline void stretch_ends(struct thread *thread, uint32_t node, const struct plain_call *call,
                                int64_t now)
{
    if (__builtin_expect(now >= thread->looks.due, 0))
        look_now(thread, node, call, now);
    thread->looks.stretch_began = now;
}

struct plain_visit {
    int64_t began;
};

/* These two go around the real call, and keep errno. They may nest, and the second may never come.
 */
static inline struct plain_visit plain_call_begins(struct thread *thread,
                                                   const struct plain_call *call)
{
    (void)call;
    int64_t now = process_now();
    stretch_ends(thread, thread->current, NULL, now);
    return (struct plain_visit){now};
}

/* Returns the time. */
static inline int64_t plain_call_ends(struct thread *thread, const struct plain_call *call,
                                      struct plain_visit visit)
{
    int64_t now = process_now();
    if (__builtin_expect(now < visit.began, 0)) /* moved to a core whose counter lags */
        now = visit.began;
    stretch_ends(thread, thread->current, call, now);
    return now;
}

#endif
