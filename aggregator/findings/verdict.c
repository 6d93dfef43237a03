/* What to say of a step that has no finding. Each sentence fits a line of the summary. */
#include "findings/rules.h"
#include "sources/gpu/digest.h"

#include <math.h>

/* The POP centre's mark of an acceptable efficiency. */
#define GOOD_EFFICIENCY 0.8
#define BUSY_GPU_SHARE 0.5
#define LEAST_COVERED_SHARE 0.5

static bool has_failed(const struct survey *s)
{
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (!rank->complete || rank->exit_code > 0)
            return true;
    return false;
}

static const char *why_not_judged(const struct survey *s)
{
    const struct digest_row *digest = s->digest;
    double least_covered_s = LEAST_COVERED_SHARE * digest->elapsed_s;
    bool has_parallel_mpi = digest->uses_mpi && digest->ranks > 1;
    if (digest->checkpoint_ranks == digest->ranks)
        return "Not judged: the step was still running when this was saved.";
    if (digest->checkpoint_ranks)
        return "Not judged: some ranks were still running when they were saved.";
    if (has_failed(s))
        return "Not judged: the step failed or was cut off; see how it ended.";
    if (s->lacks_ranks)
        return "Not judged: some ranks are missing, or were not instrumented.";
    if (!(digest->elapsed_s >= LEAST_JUDGED_S))
        return "Too short to judge: the step took less than a second.";
    if (s->recorded_s < fmax(LEAST_JUDGED_S, least_covered_s) || s->pauses_differ)
        return "Not judged: recording was paused for too long, or unevenly over the ranks.";
    if (digest->efficiency.slowest_rank == NOT_KNOWN)
        return "Not judged: the time in MPI was not measured.";
    if (s->is_filtered)
        return "Not judged: the settings leave some of MPI out, which then counts as compute.";
    if (!has_parallel_mpi && !gpu_digest(s->step)->used)
        return "Nothing found, but there is little to check without several MPI ranks or a GPU.";
    if (gpu_digest(s->step)->used && step_lacks_gpu_work(s->step))
        return "Not judged: some GPU work was not recorded.";
    if (digest->efficiency.window_s < LEAST_COVERED_SHARE * s->recorded_s)
        return "Not judged: most of the run was before MPI was up, or after it had ended.";
    return NULL;
}

/* A master that only waits is meant to. */
static double workers_efficiency(const struct survey *s)
{
    double workers = 0, compute_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        double own_s = survey_compute_s(s, rank);
        workers += !isnan(own_s);
        compute_s += isnan(own_s) ? 0 : own_s;
    }
    return compute_s / workers / s->digest->efficiency.window_s;
}

const char *survey_verdict(const struct survey *s, bool *is_healthy)
{
    const char *reason = why_not_judged(s);
    if (reason)
        return reason;
    if (!(workers_efficiency(s) >= GOOD_EFFICIENCY))
        return s->crowding > 1 ? "Not judged: ranks outnumber CPUs and take turns. Run fewer ranks "
                                 "on each node."
                               : "No one cause stands out, but parallel efficiency is below 80%.";
    if (gpu_digest(s->step)->efficiency.busy_share < BUSY_GPU_SHARE)
        return "No one cause stands out, but the GPUs are busy for less than half the time.";
    *is_healthy = true;
    return gpu_digest(s->step)->used
               ? "Healthy: the GPUs are busy most of the time, and no single loss is large."
               : "Healthy: the ranks compute most of the time, and no single loss is large.";
}
