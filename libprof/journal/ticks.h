/* The journal's clock: the cycle counter where the kernel trusts it, else CLOCK_MONOTONIC. */
#ifndef JOURNAL_TICKS_H
#define JOURNAL_TICKS_H

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum ticks_source {
    TICKS_MONOTONIC,
    TICKS_COUNTER,
};

/* libfaketime defines this. It may shift, speed up or stop the clocks of a process. */
extern const int ft_mode __attribute__((weak, visibility("default")));

/* 0 but in a rank's library; see core/node_time.h. */
__attribute__((weak, visibility("hidden"))) int64_t monotonic_shift_ns;

/* As the program sees it, for the program's own deadlines. */
static inline int64_t clock_seen_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The node's own clocks, which all of a step's processes there can compare. */
static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    if (__builtin_expect(&ft_mode != NULL, 0))
        syscall(SYS_clock_gettime, clock, &now);
    else
        clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec -
           (clock == CLOCK_MONOTONIC ? monotonic_shift_ns : 0);
}

/* Real time less monotonic time, from the tightest of a few tries. */
static inline int64_t clock_unix_offset_ns(void)
{
    int64_t tightest = INT64_MAX, offset = 0;
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t before = clock_ns(CLOCK_MONOTONIC), now = clock_ns(CLOCK_REALTIME);
        int64_t spread = clock_ns(CLOCK_MONOTONIC) - before;
        if (spread < tightest) {
            tightest = spread;
            offset = now - before - spread / 2;
        }
    }
    return offset;
}

#if defined(__x86_64__)
#define TICKS_KERNEL_NAME "tsc"
static inline int64_t ticks_counter(void)
{
    return (int64_t)__builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define TICKS_KERNEL_NAME "arch_sys_counter"
static inline int64_t ticks_counter(void)
{
    int64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
#else
#error "jobprof supports x86-64 and aarch64"
#endif

static inline int64_t ticks_read(unsigned source)
{
    return __builtin_expect(source == TICKS_COUNTER, 1) ? ticks_counter()
                                                        : clock_ns(CLOCK_MONOTONIC);
}

/* Reads both clocks at one moment. Keeps the tightest of a few tries, because being preempted
 * between the reads would skew every time in a short run. */
static inline void ticks_calibrate(unsigned source, int64_t *ticks, int64_t *monotonic_ns)
{
    int64_t tightest = INT64_MAX;
    *ticks = *monotonic_ns = 0;
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t before = ticks_read(source);
        int64_t now = clock_ns(CLOCK_MONOTONIC);
        int64_t spread = ticks_read(source) - before;
        if (spread < tightest) {
            tightest = spread;
            *ticks = before + spread / 2;
            *monotonic_ns = now;
        }
    }
}

#endif
