#include "sources/gpu/efficiency.h"

#include "analysis/efficiency.h"

#include <math.h>

/* Against rounding. */
static double share_of(double part, double whole)
{
    return whole > 0 && isfinite(whole) ? fmin(part / whole, 1) : NAN;
}

static void find_host_shares(const struct table *ranks, struct gpu_efficiency *result)
{
    bool any_uses_mpi = any_rank_uses_mpi(ranks);
    double outside_mpi_s = 0, calls_s = 0, waits_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, ranks) {
        if (!counts_for_gpu(rank, any_uses_mpi) || isnan(rank->mpi_s))
            continue;
        /* One thread can be in a GPU call while another is in MPI. */
        double own_s = fmax(rank->window_s - fmax(rank->mpi_s, 0), 0);
        double call_s = fmin(fmax(rank->gpu_call_s, 0), own_s);
        outside_mpi_s += own_s;
        calls_s += call_s;
        waits_s += fmin(fmax(rank->gpu_wait_s, 0), call_s);
    }
    result->offload = 1 - share_of(calls_s, outside_mpi_s);
    result->wait_share = share_of(waits_s, outside_mpi_s);
}

struct gpu_efficiency gpu_efficiency_of(const struct table *ranks,
                                        const struct gpu_devices *devices, bool has_calls)
{
    struct gpu_efficiency result = {NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    if (!devices->used || isnan(devices->window_s))
        return result;
    double all_kernel_s = 0, all_busy_s = 0, max_kernel_s = 0, max_busy_s = 0;
    for (size_t i = 0; i < devices->count; i++) {
        const struct gpu_device *device = &devices->all[i];
        all_kernel_s += device->window_kernel_s;
        all_busy_s += device->window_busy_s;
        max_kernel_s = fmax(max_kernel_s, device->window_kernel_s);
        max_busy_s = fmax(max_busy_s, device->window_busy_s);
    }
    double counted = (double)(devices->used + devices->idle_allotted);
    result.load_balance = share_of(all_kernel_s / counted, max_kernel_s);
    result.communication = share_of(max_kernel_s, max_busy_s);
    result.orchestration = share_of(max_busy_s, devices->window_s);
    result.parallel = share_of(all_kernel_s / counted, devices->window_s);
    result.busy_share = share_of(all_busy_s / counted, devices->window_s);
    if (has_calls)
        find_host_shares(ranks, &result);
    return result;
}
