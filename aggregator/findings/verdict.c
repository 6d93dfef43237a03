/* What to say of a step that has no finding. Each sentence fits a line of the summary. */
#include "findings/rules.h"
#include "sources/gpu/digest.h"

#include <math.h>

/* The POP centre's mark of an acceptable efficiency. */
#define GOOD_EFFICIENCY 0.8
#define BUSY_GPU_SHARE 0.5
#define LEAST_COVERED_SHARE 0.5
#define LEAST_UNTRACED_SHARE 0.1
#define MOST_UNEXPLAINED_SHARE 0.15

static bool has_failed(const struct survey *s)
{
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (!rank->complete || rank->exit_code > 0)
            return true;
    return false;
}

/* The workers' mean time in a part. Pauses are in the unexplained part, but were asked for. */
static double mean_part_s(const struct survey *s, enum split_part part)
{
    double sum_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (is_worker(&s->roles, rank))
            sum_s += fmax(rank_part_s(rank, part) -
                              (part == SPLIT_UNEXPLAINED ? fmax(rank->paused_s, 0) : 0),
                          0);
    return sum_s / s->roles.workers;
}

static const char *why_unexplained(const struct survey *s)
{
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        if (is_worker(&s->roles, rank) && isnan(rank->split.s[SPLIT_CPU_WAIT]))
            return "the kernel did not tell the wait for a CPU";
        if (is_worker(&s->roles, rank) && isnan(rank->split.s[SPLIT_FILE_IO]))
            return "file I/O was not measured";
    }
    return "no measurement covers that time";
}

static const char *why_not_judged(struct survey *s)
{
    const struct digest_row *digest = s->digest;
    if (s->is_interactive)
        return "Not judged: this is an interactive session, which waits for its user.";
    if (digest->checkpoint_ranks == digest->ranks)
        return "Not judged: the step was still running when this was saved.";
    if (digest->checkpoint_ranks)
        return "Not judged: some ranks were still running when they were saved.";
    if (has_failed(s))
        return "Not judged: the step failed or was cut off; see how it ended.";
    if (s->lacks_ranks)
        return "Not judged: some ranks are missing, or were not instrumented.";
    if (!(s->run_s >= LEAST_JUDGED_S))
        return "Too short to judge: the step took less than a second.";
    if (s->recorded_s < fmax(LEAST_JUDGED_S, LEAST_COVERED_SHARE * s->run_s) || s->pauses_differ)
        return "Not judged: recording was paused for too long, or unevenly over the ranks.";
    if (isnan(digest->efficiency.max_compute_s))
        return "Not judged: the time in MPI was not measured.";
    if (s->is_filtered)
        return "Not judged: the settings leave some of MPI out, which then counts as compute.";
    if (gpu_digest(s->step)->used && step_lacks_gpu_work(s->step))
        return "Not judged: some GPU work was not recorded.";
    if (digest->efficiency.window_s < LEAST_COVERED_SHARE * s->recorded_s)
        return "Not judged: most of the run was before MPI was up, or after it had ended.";
    if (!s->has_split)
        return "Not judged: this profile does not say whether the ranks computed or waited.";
    if (s->ran_launcher && mean_part_s(s, SPLIT_BLOCKED) > (1 - GOOD_EFFICIENCY) * s->recorded_s)
        return "Not judged: this step waits for others that it has launched; see their findings.";
    double unexplained = mean_part_s(s, SPLIT_UNEXPLAINED) / s->recorded_s;
    if (unexplained > MOST_UNEXPLAINED_SHARE)
        return say(s, "Not judged: %s of the run is unexplained; %s.",
                   PERCENT(fmin(unexplained, 1)), why_unexplained(s));
    return NULL;
}

/* Of the window. A host may sleep while its GPU works, and a server is meant to wait. */
static double workers_efficiency(const struct survey *s, bool uses_gpu)
{
    double sum_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (is_worker(&s->roles, rank))
            sum_s +=
                uses_gpu
                    ? rank->window_s - rank->mpi_s
                    : fmin(survey_compute_s(s, rank) + rank_loss_s(&s->losses, rank, LOSS_KERNEL),
                           rank->window_s - rank->mpi_s);
    return sum_s / s->roles.workers / s->digest->efficiency.window_s;
}

/* Of the workers' whole lives outside MPI, the share that is neither lost nor unexplained. */
static double working_share(const struct survey *s)
{
    const struct loss *of = s->losses.of;
    double idle_s = of[LOSS_FILES].own_s + of[LOSS_BLOCKED].own_s + of[LOSS_CPU_WAIT].own_s +
                    mean_part_s(s, SPLIT_UNEXPLAINED);
    return 1 - idle_s / s->recorded_s;
}

static const char *why_not_healthy(struct survey *s, bool uses_gpu)
{
    if (!uses_gpu && working_share(s) < GOOD_EFFICIENCY)
        return say(s, "No one cause stands out, but files, sleep and waits take %s of the run.",
                   PERCENT(fmin(1 - working_share(s), 1)));
    if (!(workers_efficiency(s, uses_gpu) >= GOOD_EFFICIENCY)) {
        if (!s->digest->uses_mpi)
            return "No task waits for another, but some end early and leave their cores idle.";
        if (s->crowding <= 1 && s->waiting.untraced_s > LEAST_UNTRACED_SHARE * s->recorded_s)
            return say(s, "Ranks wait for each other for %s of the run, and no cause was found%s.",
                       PERCENT(s->waiting.untraced_s / s->recorded_s),
                       survey_had(s, FEATURE_TRACE) ? "" : "; try --profile=trace");
        return s->crowding > 1 ? "Not judged: ranks outnumber CPUs and take turns. Run fewer ranks "
                                 "on each node."
                               : "No one cause stands out, but the ranks compute for less than 80% "
                                 "of the time.";
    }
    if (gpu_digest(s->step)->efficiency.busy_share < BUSY_GPU_SHARE)
        return "No one cause stands out, but the GPUs are busy for less than half the time.";
    return NULL;
}

const char *survey_verdict(struct survey *s, bool *is_healthy)
{
    bool uses_gpu = gpu_digest(s->step)->used;
    const char *reason = why_not_judged(s);
    reason = reason ? reason : why_not_healthy(s, uses_gpu);
    if (reason)
        return reason;
    *is_healthy = true;
    const struct rank_set *servers = &s->roles.servers;
    if (uses_gpu)
        return "Healthy: the GPUs are busy most of the time, and no single loss is large.";
    if (servers->count == 1)
        return say(s, "Healthy: the ranks compute most of the time, and %s waits to serve them.",
                   say_ranks(s, servers));
    if (servers->count)
        return say(s,
                   "Healthy: the ranks compute most of the time, and %s more wait to serve them.",
                   COUNT(servers->count));
    return s->digest->ranks == 1
               ? "Healthy: the program computes most of the time, and no single loss is large."
               : "Healthy: the ranks compute most of the time, and no single loss is large.";
}
