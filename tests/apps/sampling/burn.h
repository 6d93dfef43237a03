/* Uses a known amount of the calling thread's CPU time, however fast or busy the machine is. */
#ifndef BURN_H
#define BURN_H

#include <time.h>

#define OWN_FRAME __attribute__((noinline))

/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("")

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A macro, so that the time is that of the line that uses it. */
#define BURN(seconds)                                                      \
    for (double until = cpu_seconds() + (seconds); cpu_seconds() < until;) \
        for (int turn = 0; turn < 400000; turn++)                          \
    __asm__ volatile("")

#endif
