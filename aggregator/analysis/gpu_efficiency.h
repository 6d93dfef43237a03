/* The GPU efficiencies of a step, as TALP defines them, over the window of the POP ones. */
#ifndef ANALYSIS_GPU_EFFICIENCY_H
#define ANALYSIS_GPU_EFFICIENCY_H

#include "analysis/gpu_devices.h"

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

/* The host's figures need `has_calls`: that some call into a runtime was seen. */
struct gpu_efficiency gpu_efficiency_of(const struct table *ranks,
                                        const struct gpu_devices *devices, bool has_calls);

#endif
