/* OpenMP: the efficiencies of a step's threads, and their balance in each parallel region. */
#ifndef SOURCES_OPENMP_SUMMARY_H
#define SOURCES_OPENMP_SUMMARY_H

#include "model/profile.h"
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

/* Returns one for each parallel region, by falling time. Free it. */
struct team_summary *teams_summarise(const struct profile *step, size_t *count);

/* `mpi` is the step's. */
struct openmp_efficiency openmp_efficiency_of(const struct table *ranks,
                                              const struct efficiency *mpi);

#endif
