#include "analysis/losses.h"

#include <math.h>
#include <stdlib.h>

bool rank_has_split(const struct rank_row *rank)
{
    double measured_s = 0;
    for (enum split_part part = 0; part < SPLIT_PARTS; part++)
        measured_s += rank_part_s(rank, part);
    return rank->split.s[SPLIT_PROGRAM] >= 0 && measured_s > 0;
}

double rank_part_s(const struct rank_row *rank, enum split_part part)
{
    return isfinite(rank->split.s[part]) ? fmax(rank->split.s[part], 0) : 0;
}

double rank_life_s(const struct rank_row *rank)
{
    return fmax(rank->elapsed_s - fmax(rank->paused_s, 0) - rank_part_s(rank, SPLIT_SUSPENDED), 0);
}

double rank_starved_share(const struct rank_row *rank)
{
    double wait_s = rank->evidence.all_cpu_wait_s;
    /* The CPU time may lack that of helpers that nobody waited for. They ran, if they did not wait.
     */
    double cpu_s =
        fmax(rank->user_cpu_s + rank->system_cpu_s,
             rank_part_s(rank, SPLIT_PROGRAM) + fmax(rank_part_s(rank, SPLIT_HELPERS) - wait_s, 0));
    return wait_s > 0 && isfinite(wait_s) ? wait_s / (wait_s + cpu_s) : 0;
}

/* What the leading thread's wait for its helpers would shrink by if each of them had a CPU. */
static double helpers_cpu_wait_s(const struct rank_row *rank)
{
    double helpers_s = rank_part_s(rank, SPLIT_HELPERS);
    double wait_s = rank->evidence.all_cpu_wait_s - rank_part_s(rank, SPLIT_CPU_WAIT);
    double cpu_s = fmax(rank->user_cpu_s + rank->system_cpu_s, helpers_s);
    /* The split has booked the times when none of them ran, for every thread that then waited. */
    if (rank->evidence.busy_threads > 1)
        wait_s -= rank_part_s(rank, SPLIT_CPU_WAIT) * (double)(rank->evidence.busy_threads - 1);
    return wait_s > 0 && isfinite(wait_s) ? helpers_s * wait_s / (wait_s + cpu_s) : 0;
}

static double mpi_io_s(const struct rank_row *rank)
{
    return fmin(fmax(rank->evidence.mpi_io_s, 0), rank_part_s(rank, SPLIT_FILE_IO));
}

double rank_loss_s(const struct losses *losses, const struct rank_row *rank, enum loss_kind kind)
{
    switch (kind) {
    case LOSS_FILES:
        return rank_part_s(rank, SPLIT_FILE_IO) - mpi_io_s(rank);
    case LOSS_BLOCKED: /* what a launcher started is at work, though in another step */
        return rank->evidence.ran_launcher > 0 ? 0 : rank_part_s(rank, SPLIT_BLOCKED);
    case LOSS_CPU_WAIT:
        return rank_part_s(rank, SPLIT_CPU_WAIT) + helpers_cpu_wait_s(rank);
    default:
        return losses->counts_kernel ? rank_part_s(rank, SPLIT_KERNEL) : 0;
    }
}

double rank_work_s(const struct losses *losses, const struct rank_row *rank)
{
    double outside_s = rank->window_s - rank->mpi_s;
    if (isnan(outside_s) || !rank_has_split(rank))
        return outside_s;
    double work_s = rank_part_s(rank, SPLIT_PROGRAM) + rank_part_s(rank, SPLIT_GPU_WAIT) +
                    rank_part_s(rank, SPLIT_HELPERS) - helpers_cpu_wait_s(rank) +
                    (losses->counts_kernel ? 0 : rank_part_s(rank, SPLIT_KERNEL));
    return fmin(work_s, outside_s);
}

/* The rank with most of this sets the step's pace. */
static double busy_s(const struct rank_row *rank)
{
    return rank_life_s(rank) - rank_part_s(rank, SPLIT_COMMUNICATION) - mpi_io_s(rank);
}

static bool takes_part(const struct roles *roles, const struct rank_row *rank)
{
    return role_of(roles, rank)->role != ROLE_NONE && rank_has_split(rank);
}

static void total_loss(const struct profile *step, const struct roles *roles, struct losses *losses,
                       enum loss_kind kind)
{
    struct loss *loss = &losses->of[kind];
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks) {
        double own_s = takes_part(roles, rank) ? rank_loss_s(losses, rank, kind) : 0;
        loss->own_s += is_worker(roles, rank) ? own_s / roles->workers : 0;
        if (own_s > loss->worst_s) {
            loss->worst = rank;
            loss->worst_s = own_s;
        }
    }
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
        if (loss->worst && takes_part(roles, rank) &&
            rank_loss_s(losses, rank, kind) >= loss->worst_s / 2)
            rank_set_add(&loss->ranks, rank->rank);
}

/* The workers' mean times. */
struct slack {
    double waiting_s; /* in MPI, for the rank that is longest outside it */
    double ended_s;   /* from their own end to that of the last rank */
};

static struct slack slack_of(const struct profile *step, const struct roles *roles)
{
    double longest_life_s = 0, life_s = 0, outside_s = 0, in_mpi_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks) {
        longest_life_s = fmax(longest_life_s, rank_life_s(rank));
        if (!is_worker(roles, rank))
            continue;
        life_s += rank_life_s(rank) / roles->workers;
        outside_s += fmax(rank->window_s - rank->mpi_s, 0) / roles->workers;
        in_mpi_s += (fmax(rank->mpi_s, 0) + fmax(rank->finalize_s, 0)) / roles->workers;
    }
    double behind_s = fmax(step_digest(step)->efficiency.max_compute_s - outside_s, 0);
    return (struct slack){fmin(behind_s, in_mpi_s), fmax(longest_life_s - life_s, 0)};
}

/* Without any loss, the step would take as long as the rank that then has most to do. What that
 * saves beyond the workers' own losses is shared out by what the late ranks have too much of.
 * Returns its sum, which is at most `most_s`. */
static double share_out_waits(const struct profile *step, const struct roles *roles, double most_s,
                              struct losses *losses)
{
    double longest_s = 0, longest_without_s = 0, mean_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks) {
        if (!takes_part(roles, rank))
            continue;
        double without_s = busy_s(rank);
        for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
            without_s -= rank_loss_s(losses, rank, kind);
        longest_s = fmax(longest_s, busy_s(rank));
        longest_without_s = fmax(longest_without_s, without_s);
        mean_s += is_worker(roles, rank) ? busy_s(rank) / roles->workers : 0;
    }
    double caused_s = longest_s - longest_without_s, excess_s[LOSS_KINDS] = {0}, all_excess_s = 0;
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        caused_s -= losses->of[kind].own_s;
        FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
            if (takes_part(roles, rank) && busy_s(rank) > (mean_s + longest_s) / 2)
                excess_s[kind] += fmax(rank_loss_s(losses, rank, kind) - losses->of[kind].own_s, 0);
        all_excess_s += excess_s[kind];
    }
    caused_s = fmin(caused_s, most_s);
    if (!(caused_s > 0 && all_excess_s > 0))
        return 0;
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
        losses->of[kind].caused_s = caused_s * excess_s[kind] / all_excess_s;
    return caused_s;
}

void losses_create(const struct profile *step, const struct roles *roles, double recorded_s,
                   struct losses *losses)
{
    *losses = (struct losses){0};
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
        losses->counts_kernel |=
            rank_part_s(rank, SPLIT_KERNEL) >=
            NOTABLE_KERNEL_SHARE * (recorded_s - rank_part_s(rank, SPLIT_CPU_WAIT));
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
        total_loss(step, roles, losses, kind);
    struct slack slack = slack_of(step, roles);
    double caused_s = share_out_waits(step, roles, slack.waiting_s + slack.ended_s, losses);
    losses->skew_s = fmax(slack.waiting_s - caused_s, 0);
}

void losses_destroy(struct losses *losses)
{
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
        free(losses->of[kind].ranks.ranks);
}
