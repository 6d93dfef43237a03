/* What the series of a step's loops say: how long an iteration takes, and how that changes. */
#ifndef SOURCES_LOOPS_SUMMARY_H
#define SOURCES_LOOPS_SUMMARY_H

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "sources/loops/tables.h"

enum {
    LEAST_POSITIONS_FOR_TREND = 8
};

/* Iterations go by the program's numbers where it has even ones, and else count from 0. */
struct loop_summary {
    const struct loop_row *row;
    int64_t first_index, last_index, longest_index;
    double mean_s;
    /* The usual iteration of the first and the last quarter: the median of their bins' means. These
     * four are NaN for a loop that is too short. */
    double early_s, late_s;
    double trend;      /* late_s / early_s - 1 */
    double slowdown_s; /* what a thread would save if all later iterations took early_s */
};

/* Consecutive iterations. */
struct loop_part {
    int64_t first_index, last_index;
    int64_t iterations; /* of all threads and ranks */
    double mean_s;
};

/* Returns a loop_summary for each row of the step's loops, by falling time. Free it. */
void *loops_summarise(const struct profile *step);

/* Divides the series into parts of equal length, but for the last, and returns how many: at least
 * one, and no more than `most`. */
size_t loop_parts(const struct loop_row *loop, size_t most, struct loop_part parts[LOOP_BINS]);

static inline const struct loop_summary *loops_summary(const struct analysis *a)
{
    return analysis_summary(a, &loops_source);
}

extern const struct rule loops_rules[]; /* in findings.c */

#endif
