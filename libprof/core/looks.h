/* Looking closer only when time has passed.
 *
 * A thread's life is a row of stretches, which end wherever the library reads the clock: where a
 * region or a call begins or ends. A look is due about every millisecond, and is taken at the end
 * of the stretch in which it fell due. So a stretch is looked at with a chance in proportion to its
 * length, a long one always is, and any other costs one comparison. */
#ifndef CORE_LOOKS_H
#define CORE_LOOKS_H

#include "core/stacks/open_calls.h"
#include "core/thread.h"

/* Calls that are timed, but are no nodes of the tree. Their wrappers run in signal handlers. */
enum plain_kind {
    PLAIN_FILE,
    PLAIN_BLOCKING, /* waits for a lock, a thread, a pipe or a socket */
    PLAIN_SLEEP,
    PLAIN_CHILD, /* waits for a child to end */
    PLAIN_KINDS
};
_Static_assert(sizeof((struct thread *)0)->looks.spent == PLAIN_KINDS * sizeof(int64_t),
               "a thread has a total for each");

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
 * Only a call's last stretch counts as the call's, so no time counts twice, and a call that was
 * left by a longjmp leaves nothing behind. */
static inline struct plain_visit plain_call_begins(struct thread *thread,
                                                   const struct plain_call *call)
{
    int64_t now = process_now();
    stretch_ends(thread, thread->current, NULL, now);
    *thread->looks.open_call = now * PLAIN_KINDS + call->kind;
    open_call_begins(thread, call, now);
    return (struct plain_visit){now};
}

/* Returns the time. */
static inline int64_t plain_call_ends(struct thread *thread, const struct plain_call *call,
                                      struct plain_visit visit)
{
    (void)visit;
    open_call_ends();
    int64_t now = process_now(), began = thread->looks.stretch_began;
    if (__builtin_expect(now < began, 0)) /* moved to a core whose counter lags */
        now = began;
    if (__builtin_expect(thread->looks.plain_node != thread->current, 0))
        thread->looks.plain_calls_move(thread);
    thread->looks.spent[call->kind] += now - began;
    *thread->looks.open_call = 0;
    stretch_ends(thread, thread->current, call, now);
    return now;
}

/* Returns the thread for a call that is about to wait, or NULL if the call is not to be timed. Only
 * a process's first thread starts to record for such a call. A child does so only to sleep, or once
 * it has lived for a while. */
struct thread *looks_waiting_thread(bool is_sleep);

/* False in a signal handler that has little left of its own stack, and in a confined process. No
 * look is taken there. */
bool looks_have_stack(void);

/* The calling thread, or its whole process, has started or been forked. */
void looks_note_birth(bool is_process);

/* Returns when that was on the monotonic clock, or 0. */
int64_t looks_birth_ns(void);

/* The calling thread is about to record for the first time. */
void looks_begin(struct thread *thread);

/* The process is about to exit. One that has computed for a while gets a journal even now. */
void looks_before_exit(void);

/* The process is about to exit, or to become another program: the sources take a last look. */
void looks_take_last(void);

/* While they do. */
bool looks_are_last(void);

/* Converts ticks, at the rate that looks have measured so far. */
int64_t looks_ns(int64_t ticks);
int64_t looks_ticks(int64_t ns);

#endif
