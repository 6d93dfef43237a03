/* The GPUs' part of a step's digest: their efficiencies, as TALP defines them, over the window of
 * the POP ones, and the busiest and idlest devices. */
#ifndef SOURCES_GPU_DIGEST_H
#define SOURCES_GPU_DIGEST_H

#include "sources/gpu/devices.h"

enum {
    MOST_DIGEST_DEVICES = 16
};

/* Each is from 0 to 1, or NaN: where no device ran anything, or it would be 0 / 0. Means are over
 * the devices that ran anything and those that Slurm allotted. */
struct gpu_efficiency {
    double load_balance;  /* mean kernel time / max kernel time */
    double communication; /* max kernel time / max busy time */
    double orchestration; /* max busy time / window */
    double parallel;      /* their product */
    double busy_share;    /* mean busy time / window */
    /* Of the ranks' time outside MPI: the share outside GPU calls, and that in blocking ones. */
    double offload, wait_share;
};

struct gpu_digest {
    struct gpu_efficiency efficiency;
    int64_t used, idle_allotted, idle_others; /* as in struct gpu_devices */
};

/* A device that ran anything. Of too many, the most busy half and then the least busy half. */
struct busy_device_row {
    const char *node, *backend, *model;
    int64_t device;
    const char *ranks; /* as "0-3", or as "12 ranks" if that would be long */
    int64_t operations;
    double kernel_s, busy_s, busy_share;
};

extern const struct schema gpu_digest_schema, busy_device_schema;

/* Never NULL, although a step that saw no device has no row. */
const struct gpu_digest *gpu_digest(const struct profile *step);
void gpu_digest_set(struct profile *step, const struct gpu_digest *digest);

static inline struct table *busy_devices_table(const struct profile *step)
{
    return source_tables(step, &gpu_source) + BUSY_DEVICES_TABLE;
}

void gpu_fill_digest(struct profile *step, const struct rank_analysis *ranks);

/* The host's figures need `has_calls`: that some call into a runtime was seen. */
struct gpu_efficiency gpu_efficiency_of(const struct table *ranks,
                                        const struct gpu_devices *devices, bool has_calls);

/* Whether some was dropped or not looked for. It needs the tables of step_load_ranks. */
bool step_lacks_gpu_work(const struct profile *step);

#endif
