/* Runs the module that counts FLOPs and bytes: loads it, opens each thread's windows at the
 * sampler's ticks, and books what it counts. Each function does nothing unless it has started, and
 * may change errno. */
#ifndef SAMPLING_FLOPS_FLOPS_H
#define SAMPLING_FLOPS_FLOPS_H

#include "sampling/flops/tallies.h"
#include "sampling/translator/host.h"

/* One thread's. A new thread takes it over. */
struct counted_thread {
    struct translator_face *translator; /* NULL until its first window */
    void *memory;                       /* of the translator */
    size_t memory_size;
    struct counted_thread *next;
    struct tallier tallier;
    bool is_listed, is_locked;
    int64_t cpu_ns, own_ns; /* at the latest tick; spent in translating since then */
    int64_t credit_ns;      /* the windows' share of its time, less what they have had */
    int64_t collect_at_ns;  /* until then, a change of region leaves the counts where they are */
    uint64_t collections;   /* at changes of region */

    /* Until its first tick, the block that has done most. A thread may end before that. */
    bool has_ticked;
    uint64_t most_instructions;
    struct counted_block busiest;

    _Alignas(16) char stack[32 << 10]; /* for the work of the signal's handler */
};

void flops_start(void);
bool flops_is_on(void);
enum flops_state flops_state(void);

void flops_thread_begins(struct counted_thread *self);
void flops_thread_ends(void);

/* The next three are for the signal's handler. This one says that a thread has sent it to itself.
 */
bool flops_is_request(const siginfo_t *info);
void flops_serve(ucontext_t *context);

/* `own` gets the program's own registers. `region` is the thread's, unless it is in a call. */
void flops_tick(ucontext_t *context, mcontext_t *own, uint32_t region, bool is_in_call);

/* Puts the program's own registers in a context, with the sampler's signal blocked. Returns whether
 * they were not, and then flops_ask brings the thread back once that signal gets through. */
bool flops_leave(ucontext_t *context);
void flops_ask(void);

/* After the calling thread has entered or left a node. It does not change errno. */
void flops_move(void);

/* Goes on with counting, after code that cannot be counted. It does not change errno. */
void flops_resume(void);

/* Books what all threads have counted so far. It does not change errno. */
void flops_collect(void);

/* For any change to the code of a module. */
void flops_invalidate(void);

/* Stops counting for good and frees its memory, if the caller is the only thread that was ever
 * counted. Returns whether it did. */
bool flops_give_up_memory(void);

void flops_after_fork_in_child(void);

#endif
