/* Everything that a report says about a step beyond its tables. Reports only lay this out. */
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include "analysis/gaps.h"
#include "analysis/hang/hang.h"
#include "sources/gpu/devices.h"
#include "sources/gpu/summary.h"
#include "sources/loops/summary.h"
#include "sources/loops/tables.h"
#include "sources/openmp/summary.h"
#include "sources/roofline/summary.h"
#include "sources/samples/summary.h"

enum {
    TOP_REGIONS = 3
};

/* A row of `calls`: a call or a GPU operation, over all regions. */
struct call_summary {
    const struct merged_row *row;
    int64_t sizes[SIZE_BUCKETS]; /* [0]: empty messages; [k]: from 2^(k-1) bytes */
    bool starts_or_ends_mpi;
    double mean_s;    /* of one call */
    double gpu_share; /* for a GPU call, of the time in all of them */
};

/* What needs no row of any rank. Reals that were not measured are NaN, and integers NOT_KNOWN. */
struct analysis {
    const struct profile *step;
    const struct launch_row *launch;
    const struct digest_row *digest;
    struct call_summary *calls; /* one for each row of `step->calls`, by falling time */
    int64_t *tree_order;        /* depth first, with siblings by falling time */
    const struct merged_row *top_regions[TOP_REGIONS]; /* by falling self time */
    size_t top_region_count;
    struct gpu_work gpu;
    struct loop_summary *loops; /* one for each row of `loops`, by falling time */
    struct team_summary *teams; /* one for each parallel region, likewise */
    size_t team_count;
    struct sampling sampling;
    struct roofline roofline;
    struct hang hang; /* the one part that reads every rank's rows, for a step that was cut off */
};

/* What needs the tables of step_load_ranks. The digest has the gist of it. */
struct rank_analysis {
    struct gaps gaps;
    struct gpu_devices devices;
};

/* Each points into `step`. */
void analysis_create(const struct profile *step, struct analysis *analysis);
void rank_analysis_create(const struct profile *step, struct rank_analysis *analysis);

/* Returns which of the tree's rows are the `most` selected regions with most time, where none comes
 * before its parent. Sets `*count` to how many there are to choose from. Free it. */
bool *analysis_longest_regions(const struct analysis *analysis, size_t most, size_t *count);

/* Returns which of `count` values are the `most` largest; of equal ones, the first. Free it. */
bool *largest_values(const double *values, size_t count, size_t most);

void analysis_destroy(struct analysis *analysis);
void rank_analysis_destroy(struct rank_analysis *analysis);

#endif
