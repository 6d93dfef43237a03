/* A library whose constructor computes for SECONDS of CPU time, and prints how long that took. */
#include <stdio.h>
#include <time.h>

#ifndef SECONDS
#define SECONDS 0
#endif

static double now_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((constructor)) static void prepare(void)
{
    double began_s = now_s(CLOCK_MONOTONIC), until_s = now_s(CLOCK_THREAD_CPUTIME_ID) + SECONDS;
    while (now_s(CLOCK_THREAD_CPUTIME_ID) < until_s)
        for (volatile int i = 0; i < 100000; i++)
            ;
    printf("%f\n", now_s(CLOCK_MONOTONIC) - began_s);
}
