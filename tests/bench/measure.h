/* Least-of-many-batches timing, and the floor that costs are stated against. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "journal/ticks.h"

#include <stdio.h>

typedef void batch_function(int repeats);

static inline void floor_batch(int repeats)
{
    volatile int64_t sink;
    for (int i = 0; i < repeats; i++) {
        int64_t first = ticks_counter();
        sink = ticks_counter() - first;
    }
    (void)sink;
}

struct measurement {
    const char *name;
    batch_function *batch;
    int repeats;
    double least_ns; /* for one repeat */
};

/* The batches take turns, so that all meet the machine in the same states. */
static inline void measure(struct measurement *measurements, size_t count, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        for (struct measurement *m = measurements; m < measurements + count; m++) {
            int64_t start = clock_ns(CLOCK_MONOTONIC);
            m->batch(m->repeats);
            double ns = (double)(clock_ns(CLOCK_MONOTONIC) - start) / m->repeats;
            if (round == 0 || ns < m->least_ns)
                m->least_ns = ns;
        }
    }
}

static inline void print_measurements(const struct measurement *measurements, size_t count)
{
    for (size_t i = 0; i < count; i++)
        printf("RESULT %s %.3f\n", measurements[i].name, measurements[i].least_ns);
}

#endif
