/* Everything that a report says about a step beyond its tables. Reports only lay this out. */
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include "analysis/efficiency.h"
#include "analysis/gaps.h"
#include "analysis/gpu_efficiency.h"
#include "analysis/gpu_work.h"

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

/* Reals that were not measured are NaN, integers NOT_KNOWN, and pointers NULL. */
struct analysis {
    const struct profile *step;
    const struct launch_row *launch;
    int64_t nodes;
    double start_unix_s;
    double elapsed_s; /* of the rank that ran longest */
    bool uses_mpi, measured_mpi;
    const char *mpi_library;
    struct efficiency efficiency;
    double init_s, init_pmix_s, init_rest_s; /* means over ranks */
    double paused_s;                         /* the most of any rank */
    double cpu_s;
    int64_t read_bytes, written_bytes;
    const struct rank_row *most_memory;
    struct gaps gaps;
    struct call_summary *calls; /* one for each row of `step->calls`, by falling time */
    int64_t *tree_order;        /* depth first, with siblings by falling time */
    const struct merged_row *top_regions[TOP_REGIONS]; /* by falling self time */
    size_t top_region_count;
    struct gpu_work gpu;
    struct gpu_devices devices;
    struct gpu_efficiency gpu_efficiency;
};

/* The analysis points into `step`. */
void analysis_create(const struct profile *step, struct analysis *analysis);
void analysis_destroy(struct analysis *analysis);

#endif
