/* What ran on a step's GPUs: each kernel and direction of copies, over all regions and in each. */
#ifndef SOURCES_GPU_SUMMARY_H
#define SOURCES_GPU_SUMMARY_H

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "sources/gpu/tables.h"

/* A kernel, a direction of copies or the memsets, over all regions and ranks. */
struct gpu_total {
    const struct merged_row *row; /* of `calls` */
    char *name;                   /* demangled */
    bool was_mangled;
    struct stream_row sum;
    double share; /* of all kernels' time, or of all copies' and memsets' */
    double mean_s, median_s;
    double bytes_per_s;
    int64_t mean_bytes;
};

/* The part of a total that one region launched. */
struct gpu_part {
    const struct merged_row *row; /* of `tree` */
    const struct gpu_total *total;
    struct stream_row sum;
    const struct stream_row *streams;
    size_t stream_count;
};

/* Time in calls into the runtime, as a mean over ranks. */
struct gpu_host_time {
    double call_s, wait_s; /* the first includes the second */
};

struct gpu_work {
    struct gpu_total *totals; /* by falling time */
    struct gpu_part *parts;   /* likewise */
    size_t total_count, part_count;
    bool has_calls;
    double all_calls_s;               /* the sum over ranks */
    struct gpu_host_time *host_times; /* in or below each of the tree's rows */
    struct table streams;             /* what the parts point into */
};

/* For struct source_analysis. Kernels are shown by their demangled names. */
void *gpu_summarise(const struct profile *step);
void gpu_release(void *summary);
void gpu_name_rows(const struct analysis *a, const char **names);

/* Estimates the median from the ascending buckets of one histogram, to within an eighth. It is NaN
 * if they are empty. */
double gpu_median_s(const struct duration_row *buckets, size_t count, double shortest_s,
                    double longest_s);

static inline const struct gpu_work *gpu_summary(const struct analysis *a)
{
    return analysis_summary(a, &gpu_source);
}

extern const struct rule gpu_rules[]; /* in findings.c */

#endif
