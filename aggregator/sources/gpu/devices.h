/* A step's GPUs: what its ranks say of each, put together node by node. */
#ifndef SOURCES_GPU_DEVICES_H
#define SOURCES_GPU_DEVICES_H

#include "analysis/analysis.h"
#include "sources/gpu/tables.h"

/* Kernel time is never more than busy time, nor that more than the time that there was. */
struct gpu_device {
    const char *node;
    const struct device_row *row; /* of the lowest rank that used it, or else that saw it */
    struct rank_set users;
    int64_t operations;
    double busy_s, kernel_s;               /* over the whole run */
    double window_busy_s, window_kernel_s; /* of what was launched within the ranks' windows */
    double busy_share;                     /* of the longest window */
};

/* A node on which some rank saw a device. */
struct gpu_node {
    const struct gpu_device *devices;
    size_t count;
    int64_t used;
    int64_t allotted; /* by Slurm, or NOT_KNOWN */
};

struct gpu_devices {
    struct gpu_device *all; /* by node, and then by back end and the ranks' numbers for them */
    struct gpu_node *nodes;
    size_t count, node_count;
    int64_t used;          /* those that ran anything */
    int64_t idle_allotted; /* how many more Slurm gave the step, whether or not a rank saw them */
    int64_t idle_others;   /* how many more than those the ranks saw */
    double window_s;       /* the longest of any rank that counts in the efficiencies, or NaN */
};

/* The result points into `step`. */
void gpu_devices_create(const struct profile *step, struct gpu_devices *devices);
void gpu_devices_destroy(void *summary);

static inline const struct gpu_devices *gpu_devices_of(const struct rank_analysis *ranks)
{
    return rank_analysis_summary(ranks, &gpu_source);
}

/* Whether a rank's window is part of the GPU efficiencies. */
bool counts_for_gpu(const struct rank_row *rank, bool any_uses_mpi);

#endif
