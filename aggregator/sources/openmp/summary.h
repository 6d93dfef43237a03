/* OpenMP: the efficiencies of a step's threads, and their balance in each parallel region. */
#ifndef SOURCES_OPENMP_SUMMARY_H
#define SOURCES_OPENMP_SUMMARY_H

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "sources/openmp/tables.h"

/* Each time is one thread's busy time, as a mean over the ranks that had that thread. */
struct team_summary {
    const struct merged_row *region;
    const struct team_row *threads;
    size_t thread_count;
    double min_s, mean_s, max_s;
    int64_t max_thread;
    double load_balance; /* mean / max */
    double idle_s;       /* summed over threads and ranks */
};

static inline double team_mean_busy_s(const struct team_row *row)
{
    return row->busy_s / (double)row->ranks;
}

struct teams {
    size_t count;
    struct team_summary all[]; /* one for each parallel region, by falling time */
};

/* Returns a struct teams. Free it. */
void *teams_summarise(const struct profile *step);

static inline const struct teams *teams_summary(const struct analysis *a)
{
    return analysis_summary(a, &openmp_source);
}

/* The POP model's second level: what becomes of the threads' time while their ranks are outside
 * MPI. Every real is NaN, and the count 0, if no rank had a parallel region. */
struct openmp_efficiency {
    int64_t threads;     /* the most of any rank */
    double serial;       /* the share that is not idle outside parallel regions */
    double load_balance; /* of that, what is not spent waiting for a busier thread */
    double scheduling;   /* of that, what is useful */
    double parallel;     /* their product */
    double hybrid;       /* that times MPI's parallel efficiency, if there is MPI */
    double region_share; /* of the ranks' windows */
};

extern const struct schema openmp_digest_schema;

/* Never NULL, although a step with no parallel region has no row. */
const struct openmp_efficiency *openmp_digest(const struct profile *step);
void openmp_fill_digest(struct profile *step, const struct rank_analysis *ranks);

extern const struct rule openmp_rules[]; /* in findings.c */

#endif
