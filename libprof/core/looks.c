#include "core/looks.h"

#include "core/history.h"
#include "core/shield.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PERIOD_NS = 1000000,
    SETTLED_NS = 100000000, /* the clock's rate is known well enough after so long */
    /* A journal costs a child some 0.2 ms. */
    WORTH_A_JOURNAL_NS = 20000000,
    LEAST_STACK_BYTES = 16 << 10,
    RATE_BITS = 24,
};

static int64_t ns_per_tick; /* with RATE_BITS after the point */
static int64_t process_born_ns;
static bool is_rate_settled;
static __thread int64_t thread_born_ns;
static __thread bool is_last;

static void measure_rate(void)
{
    const struct journal_header *header = process.journal.header;
    int64_t ticks, ns;
    ticks_calibrate(process.clock, &ticks, &ns);
    ticks -= header->start_ticks;
    ns -= header->start_monotonic_ns;
    int64_t rate = ticks > 0 && ns > 0 ? (int64_t)(((__int128)ns << RATE_BITS) / ticks) : 0;
    if (rate > 0)
        __atomic_store_n(&ns_per_tick, rate, __ATOMIC_RELAXED);
    if (ns > SETTLED_NS)
        __atomic_store_n(&is_rate_settled, true, __ATOMIC_RELAXED);
}

static int64_t rate(void)
{
    if (!__atomic_load_n(&is_rate_settled, __ATOMIC_RELAXED) && process.journal.header)
        measure_rate();
    int64_t known = __atomic_load_n(&ns_per_tick, __ATOMIC_RELAXED);
    return known ? known : 1 << RATE_BITS;
}

int64_t looks_ns(int64_t ticks)
{
    return (int64_t)((__int128)ticks * __atomic_load_n(&ns_per_tick, __ATOMIC_RELAXED) >>
                     RATE_BITS);
}

int64_t looks_ticks(int64_t ns)
{
    int64_t known = __atomic_load_n(&ns_per_tick, __ATOMIC_RELAXED);
    return known ? (int64_t)(((__int128)ns << RATE_BITS) / known) : ns;
}

static int64_t period(void)
{
    return ((int64_t)PERIOD_NS << RATE_BITS) / rate();
}

static int64_t random_below(struct thread *thread, int64_t limit)
{
    thread->looks.random = thread->looks.random * 1664525 + 1013904223;
    return limit * (thread->looks.random >> 16) >> 16;
}

bool looks_have_stack(void)
{
    if (process.is_confined)
        return false;
    int saved_errno = errno;
    stack_t own = {0};
    syscall(SYS_sigaltstack, NULL, &own);
    errno = saved_errno;
    return !(own.ss_flags & SS_ONSTACK) || (char *)&own - (char *)own.ss_sp > LEAST_STACK_BYTES;
}

static __attribute__((noinline)) void take_look(struct thread *thread, uint32_t node,
                                                const struct plain_call *call, int64_t now)
{
    int saved_errno = errno;
    int64_t due = thread->looks.due;
    thread->looks.due = INT64_MAX; /* for a signal handler that interrupts this */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (thread->journal != (char *)process.journal.header) /* forked inside the call */
        return;
    int64_t usual = thread->looks.period = period(), began = thread->looks.stretch_began;
    CALL_SOURCES(looked, thread,
                 &(struct look){began, now, now - began > usual ? now - began : usual, node, call});

    /* Counted from when it was due, or what follows a long stretch would never be looked at. The
     * jitter keeps it out of step with a loop. */
    due += usual - usual / 8 + random_below(thread, usual / 4);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->looks.due = due > now ? due : now + 1 + random_below(thread, usual);
    errno = saved_errno;
}

/* The time of a look that is put off goes to the next. */
static __attribute__((noinline)) void look_if_possible(struct thread *thread, uint32_t node,
                                                       const struct plain_call *call, int64_t now)
{
    if (!looks_have_stack()) {
        thread->looks.due = now + thread->looks.period;
        return;
    }
    shield_raise();
    take_look(thread, node, call, now);
    shield_lower();
}

static __attribute__((noinline)) void look_with_history(struct thread *thread, uint32_t node,
                                                        const struct plain_call *call, int64_t now)
{
    int64_t next_look = thread->looks.next_look;
    history_look(thread, now);
    history_add(thread, node, call, now);
    bool notes_next = thread->looks.due == now;
    thread->looks.due = next_look;
    look_if_possible(thread, node, call, now);
    thread->looks.next_look = thread->looks.due;
    if (notes_next)
        thread->looks.due = now;
}

void look_now(struct thread *thread, uint32_t node, const struct plain_call *call, int64_t now)
{
    if (!thread->looks.history)
        look_if_possible(thread, node, call, now);
    else if (now >= thread->looks.next_look)
        look_with_history(thread, node, call, now);
    else
        history_add(thread, node, call, now);
}

static void follow_plain_calls(struct thread *thread)
{
    thread->looks.plain_node = thread->current;
}

void looks_begin(struct thread *thread)
{
    static int64_t nowhere;
    int64_t now = process_now();
    thread->looks.open_call = &nowhere;
    thread->looks.plain_calls_move = follow_plain_calls;
    thread->looks.random += (uint32_t)now;
    thread->looks.period = period();
    thread->looks.stretch_began = now;
    /* Most children are over by then, and so pay for no look. */
    thread->looks.next_look = thread->looks.due = now + thread->looks.period;
}

void looks_note_birth(bool is_process)
{
    thread_born_ns = clock_ns(CLOCK_MONOTONIC);
    if (is_process)
        process_born_ns = thread_born_ns;
}

int64_t looks_birth_ns(void)
{
    return thread_born_ns;
}

static bool has_lived_a_while(void)
{
    return clock_ns(CLOCK_MONOTONIC) - process_born_ns >= WORTH_A_JOURNAL_NS;
}

static bool is_first_thread(void)
{
    return process_born_ns && thread_born_ns == process_born_ns;
}

/* The child of a vfork has its parent's memory, and must not make a journal in it. */
static struct thread *attach_if_safe(void)
{
    if (syscall(SYS_gettid) != process.pid || !looks_have_stack())
        return NULL;
    shield_raise();
    struct thread *thread = thread_self();
    shield_lower();
    return thread;
}

struct thread *looks_waiting_thread(bool is_sleep)
{
    if (thread_call_frame /* a library's progress loop */ || process.is_confined)
        return NULL;
    /* A stale thread stays so: mending it takes a lock, and this may be a signal handler. */
    if (thread_of_caller)
        return thread_of_caller;
    return is_first_thread() && (is_sleep || has_lived_a_while()) ? attach_if_safe() : NULL;
}

void looks_before_exit(void)
{
    if (!thread_of_caller && is_first_thread() && has_lived_a_while() &&
        (process.journal.header || clock_ns(CLOCK_PROCESS_CPUTIME_ID) >= WORTH_A_JOURNAL_NS))
        attach_if_safe();
}

void looks_take_last(void)
{
    is_last = true;
    CALL_SOURCES(flush);
    is_last = false;
}

bool looks_are_last(void)
{
    return is_last;
}
