#include "analysis/efficiency.h"

#include <math.h>

double share_of(double part, double whole)
{
    return whole > 0 && isfinite(whole) && !isnan(part) ? fmin(fmax(part / whole, 0), 1) : NAN;
}

bool any_rank_uses_mpi(const struct table *ranks)
{
    FOR_EACH_ROW (const struct rank_row, rank, ranks)
        if (rank->uses_mpi)
            return true;
    return false;
}

struct efficiency efficiency_of(const struct table *ranks)
{
    bool any_uses_mpi = any_rank_uses_mpi(ranks);
    struct efficiency result = {.slowest_rank = NOT_KNOWN, .serialisation = NAN, .transfer = NAN};
    double counted = 0, all_compute_s = 0, all_windows_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, ranks) {
        double compute_s = rank->window_s - rank->mpi_s;
        if (isnan(compute_s) || (any_uses_mpi && !rank->uses_mpi))
            continue;
        counted++;
        all_compute_s += compute_s;
        all_windows_s += rank->window_s;
        result.window_s = fmax(result.window_s, rank->window_s);
        if (compute_s > result.max_compute_s) {
            result.max_compute_s = compute_s;
            result.slowest_rank = rank->rank;
            result.slowest_node = rank->node;
        }
    }
    if (result.slowest_rank == NOT_KNOWN)
        return (struct efficiency){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NOT_KNOWN, "", NAN, NAN};

    result.mean_compute_s = fmin(all_compute_s / counted, result.max_compute_s);
    result.load_balance = result.mean_compute_s / result.max_compute_s;
    if (!any_uses_mpi) {                 /* it may have been used where we could not see it */
        result.slowest_rank = NOT_KNOWN; /* nobody waits for it */
        result.slowest_node = "";
        result.communication = result.parallel = result.mpi_share = NAN;
        return result;
    }
    result.communication = result.max_compute_s / result.window_s;
    result.parallel = result.mean_compute_s / result.window_s;
    result.mpi_share = 1 - all_compute_s / all_windows_s;
    return result;
}

void efficiency_split_communication(struct efficiency *e, double ideal_s)
{
    if (isnan(e->communication) || isnan(ideal_s))
        return;
    ideal_s = fmin(fmax(ideal_s, e->max_compute_s), e->window_s);
    e->serialisation = e->max_compute_s / ideal_s;
    e->transfer = ideal_s / e->window_s;
}
