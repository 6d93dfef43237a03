/* A plain call that never returns is never looked at. So now and then one gets its path as it
 * begins, and runs a clock there, which is taken back if it does return. */
#ifndef CORE_STACKS_OPEN_CALLS_H
#define CORE_STACKS_OPEN_CALLS_H

#include "core/thread.h"

struct open_call {
    const struct plain_call *latest;
    int64_t due;
    int64_t *clock, began; /* NULL, or what has had `began` taken off */
};

extern __thread struct open_call open_call __attribute__((visibility("hidden")));

/* It keeps errno. */
void open_call_consider(struct thread *thread, const struct plain_call *call, int64_t now);
void open_call_take_back(void);

static inline void open_call_begins(struct thread *thread, const struct plain_call *call,
                                    int64_t now)
{
    if (__builtin_expect(call != open_call.latest || now >= open_call.due, 0))
        open_call_consider(thread, call, now);
}

static inline void open_call_ends(void)
{
    if (__builtin_expect(open_call.clock != NULL, 0))
        open_call_take_back();
}

#endif
