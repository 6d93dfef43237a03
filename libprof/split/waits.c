/* Times the calls in which a thread sleeps or waits, so that they get call paths, and are known for
 * what they are after a kill. Waits that no wrapper sees are still found by the thread's clocks.
 * Those for a condition variable are left to that, as glibc has two kinds under the same names.
 *
 * No wrapper reads what an argument points to, since a bad pointer must give EFAULT. */
#include "core/naps.h"
#include "core/next.h"

#include <errno.h>
#include <time.h>

#define HOT static inline __attribute__((always_inline))

#define WAIT(name, ...) WAIT_##name,
enum wait_id {
#include "split/waits.def"
    WAIT_COUNT
};
#undef WAIT

/* The second of each is for a call with no descriptors, which only lets time pass. */
#define WAIT(name, kind, ...) {{#name, kind}, {#name, PLAIN_SLEEP}},
static const struct plain_call calls[][2] = {
#include "split/waits.def"
};
#undef WAIT

/* All that travels in registers: some libraries have a `pause` or a `select` of their own. */
#define WORDS long a, long b, long c, long d, long e, long f
#define REALS double r0, double r1, double r2, double r3, double r4, double r5, double r6, double r7
typedef long libc_function(WORDS);
typedef long foreign_function(WORDS, REALS);

/* Each is found at its first call. The top bit marks one that has only the name in common. */
static intptr_t originals[WAIT_COUNT];

static __attribute__((noinline)) intptr_t find_original(enum wait_id id)
{
    struct next next = next_find(calls[id]->name);
    intptr_t original = (intptr_t)next.address | (next.is_foreign ? INTPTR_MIN : 0);
    __atomic_store_n(&originals[id], original, __ATOMIC_RELAXED);
    return original;
}

HOT intptr_t original_of(enum wait_id id)
{
    intptr_t original = __atomic_load_n(&originals[id], __ATOMIC_RELAXED);
    return original ? original : find_original(id);
}

/* A program that probes for sem_clockwait finds the wrapper, even before glibc 2.30. */
static long wait_by_real_time(long semaphore, clockid_t clock, const struct timespec *deadline)
{
    const int64_t second = 1000000000;
    int64_t ns = deadline->tv_nsec + clock_seen_ns(CLOCK_REALTIME) - clock_seen_ns(clock);
    struct timespec real = {deadline->tv_sec + ns / second, ns % second};
    libc_function *timed_wait = (void *)(original_of(WAIT_sem_timedwait) & INTPTR_MAX);
    return timed_wait(semaphore, (long)(clock == CLOCK_REALTIME ? deadline : &real), 0, 0, 0, 0);
}

static long call_libc(const struct plain_call *call, libc_function *function, const long *arg)
{
    long result = function(arg[1], arg[2], arg[3], arg[4], arg[5], arg[6]);
    return call == calls[WAIT_sem_clockwait] && (int)result < 0 && errno == ENOSYS
               ? wait_by_real_time(arg[1], (clockid_t)arg[2], (const void *)arg[3])
               : result;
}

/* Not inlined, so that a wrapper has nothing on its stack, and can end in a jump. */
static __attribute__((noinline)) long timed(const struct plain_call *call, bool may_wait, WORDS)
{
    const long arg[] = {0, a, b, c, d, e, f};
    libc_function *function = (void *)originals[(size_t)(call - calls[0]) / 2];
    struct thread *thread = may_wait ? looks_waiting_thread(call->kind == PLAIN_SLEEP) : NULL;
    if (!thread)
        return call_libc(call, function, arg);
    bool is_nap = call->kind == PLAIN_SLEEP;
    struct nap nap =
        is_nap ? nap_begins(thread, call) : (struct nap){false, plain_call_begins(thread, call)};
    long result = call_libc(call, function, arg);
    if (is_nap)
        nap_ends(thread, call, nap);
    else
        plain_call_ends(thread, call, nap.visit);
    return result;
}

HOT bool is_zero(int place, long a, long b, long c, long d)
{
    return place && (int)(place == 1 ? a : place == 2 ? b : place == 3 ? c : d) == 0;
}

#define WAIT(name, kind, count, timeout)                                                           \
    __attribute__((visibility("default"))) long wrap_##name(WORDS, REALS) __asm__(#name);          \
    long wrap_##name(WORDS, REALS)                                                                 \
    {                                                                                              \
        intptr_t original = original_of(WAIT_##name);                                              \
        if (original < 0)                                                                          \
            return ((foreign_function *)(original & INTPTR_MAX))(a, b, c, d, e, f, r0, r1, r2, r3, \
                                                                 r4, r5, r6, r7);                  \
        return timed(&calls[WAIT_##name][is_zero(count, a, b, c, d)],                              \
                     !is_zero(timeout, a, b, c, d), a, b, c, d, e, f);                             \
    }
#include "split/waits.def"
#undef WAIT
