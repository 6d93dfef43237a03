/* Single ranks' figures for the rows of a step's tree, and figures that add up along the tree. */
#ifndef ANALYSIS_RANK_FIGURES_H
#define ANALYSIS_RANK_FIGURES_H

#include "analysis/analysis.h"

/* Needs `step->ranks` in memory. Returns NULL for a rank that is missing. */
const struct rank_row *step_find_rank(const struct profile *step, int64_t rank);

/* Whether a rank that has no MPI time, or no device time, is known to have spent none. `rank` may
 * be NULL. */
bool rank_measured_mpi(const struct rank_row *rank);
bool rank_measured_gpu(const struct analysis *a, const struct rank_row *rank);

/* Returns the name of each of the tree's rows, with kernels' demangled. Free the array alone. */
const char **tree_shown_names(const struct analysis *a);

/* A time in whole nanoseconds. What is inclusive is exactly what is exclusive plus the children's
 * inclusive time, so it exceeds the time measured where children overlap or outlast their row. */
struct nested_time {
    int64_t exclusive_ns, inclusive_ns;
};

/* What was not measured is NaN in a count, and NOT_KNOWN in a time. */
struct nested_figures {
    struct nested_time host, device;
    double calls, bytes_sent, bytes_received; /* of the row itself */
};

/* The arrays below have an item for each of the tree's rows, and then one for the whole run, which
 * is the parent of the top rows. One of zeros is ready for a rank's rows. */
static inline size_t nested_count(const struct profile *step)
{
    return step->tree.count + 1;
}

void nested_add_row(const struct profile *step, const struct rank_tree_row *row,
                    struct nested_figures *figures);

/* Completes them once all of a rank's rows are added. `rank` is NULL if it is missing. */
void nested_finish_rank(const struct analysis *a, const struct rank_row *rank,
                        struct nested_figures *figures);

/* Gives the means over the instrumented ranks. Needs `step->ranks` in memory. */
void nested_means(const struct analysis *a, struct nested_figures *figures);

#endif
