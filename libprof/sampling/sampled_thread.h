/* What the sampler keeps for one thread. */
#ifndef SAMPLING_SAMPLED_THREAD_H
#define SAMPLING_SAMPLED_THREAD_H

#include "core/stacks/call_path.h"
#include "core/thread.h"
#include "sampling/flops/flops.h"
#include "sampling/signals/ticker.h"

enum {
    MOST_FORK_POINTS = 8
};

/* It is never freed, as workers may be reading its fork points. A new thread takes it over. */
struct sampled_thread {
    struct ticker ticker;
    int32_t tid;
    bool is_walking; /* outside the handler */
    struct sampled_thread *next_idle;
    struct trace_writer trace;

    /* The latest sample. */
    uint32_t frame;
    bool is_cut;
    int64_t began, ended; /* in ticks */

    struct counted_thread counted;
    unsigned fork_depth;
    struct fork_point fork_points[MOST_FORK_POINTS];
    struct walker walker;
};

/* NULL if the calling thread is not sampled. */
extern __thread struct sampled_thread *sampled_thread __attribute__((visibility("hidden")));

/* Returns the calling thread, whose walker is the caller's until sampled_thread_release; or NULL.
 */
static inline struct sampled_thread *sampled_thread_claim(void)
{
    struct sampled_thread *self = sampled_thread;
    if (!self || self->is_walking)
        return NULL;
    self->is_walking = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return self;
}

static inline void sampled_thread_release(struct sampled_thread *self)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->is_walking = false;
}

/* Takes one, in the signal's handler. */
void sample_take(struct sampled_thread *self, ucontext_t *context, uint32_t periods,
                 bool is_compiler);

/* Returns the calling thread's region, and in `*call` the MPI or GPU call that it is in, or 0. */
uint32_t sample_find_region(uint32_t *call);

/* Creates the journal, if there is none and there is room to spare. */
bool sample_has_journal(void);

#endif
