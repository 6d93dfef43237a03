/* The journal's records of what a program says of itself: metadata, loops and declared work. */
#ifndef ANNOTATIONS_RECORDS_H
#define ANNOTATIONS_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_METADATA = 5,
    RECORD_LOOP = 10,
    RECORD_DECLARED_WORK = 19,
    RECORD_LOOP_SUM = 22,
};

enum {
    JOURNAL_LOOP_BINS = 64,
    MOST_LOOP_SHIFT = 47,
};

struct journal_metadata {
    struct journal_record record;
    uint32_t current; /* a new value goes into the other buffer */
    char key[128];
    char values[2][1024];
};

/* The iterations of a region that have ended, over all its visits. */
struct journal_loop {
    struct journal_record record;
    uint32_t region;
    uint32_t shift;      /* bins hold 2^shift iterations, and widen as the timeline's do */
    uint64_t iterations; /* changed last */
    int64_t ticks, shortest, longest;
    uint64_t longest_at; /* how many came before it */
    double squares;      /* the sum of squared differences from the mean */
    /* The program numbers them first_index + n * index_step; the step is 0 once it does not. */
    int64_t first_index, index_step;
    int64_t began, index, visit; /* of the open iteration: 0 if none; its region's `entered` */
    int64_t bins[2][JOURNAL_LOOP_BINS];
};

/* In place of a journal_loop: each thread of each child is a run of its own. */
struct journal_loop_sum {
    struct journal_record record;
    uint32_t region, shift;
    uint64_t threads, iterations, positions; /* the last is the most iterations of any thread */
    int64_t ticks, shortest, longest;
    uint64_t longest_at;
    double squares;
    int64_t first_index, index_step;
    uint64_t bin_iterations[JOURNAL_LOOP_BINS];
    int64_t bin_ticks[JOURNAL_LOOP_BINS];
};

static inline void loop_sum_of(const struct journal_loop *loop, struct journal_loop_sum *sum)
{
    sum->record = (struct journal_record){loop->record.size, RECORD_LOOP_SUM};
    sum->region = loop->region;
    sum->shift = loop->shift < MOST_LOOP_SHIFT ? loop->shift : MOST_LOOP_SHIFT;
    sum->threads = loop->iterations > 0;
    sum->iterations = sum->positions = loop->iterations;
    sum->ticks = loop->ticks;
    sum->shortest = loop->shortest;
    sum->longest = loop->longest;
    sum->longest_at = loop->longest_at;
    sum->squares = loop->squares;
    sum->first_index = loop->index_step ? loop->first_index : 0;
    sum->index_step = loop->index_step;
    uint64_t left = loop->iterations, width = UINT64_C(1) << sum->shift;
    for (size_t i = 0; i < JOURNAL_LOOP_BINS; i++) {
        sum->bin_iterations[i] = left < width ? left : width;
        sum->bin_ticks[i] = left ? loop->bins[loop->shift & 1][i] : 0;
        left -= sum->bin_iterations[i];
    }
}

/* What one thread has declared in one region. */
struct journal_declared_work {
    struct journal_record record;
    uint32_t region;
    double flops, bytes;
};

#endif
