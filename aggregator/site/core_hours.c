#include "site/core_hours.h"

#include "analysis/time_split.h"
#include "sources/waits/summary.h"
#include "util/alloc.h"

#include <ctype.h>
#include <math.h>

#define ROUNDING_S 1e-8
#define ROUNDING_SHARE 1e-9

bool is_script_step(const struct launch_row *launch, const struct digest_row *digest)
{
    return launch->ranks == 1 && !digest->uses_mpi && !isdigit((unsigned char)*launch->step_id);
}

bool use_is_work(int use)
{
    return use == SPLIT_PROGRAM || use == SPLIT_HELPERS || use == SPLIT_GPU_WAIT;
}

bool use_is_loss(int use)
{
    return !use_is_work(use) && use != SPLIT_SUSPENDED && use != SPLIT_UNEXPLAINED;
}

static double add_measured(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

double core_hours_communication(const struct core_hours *hours)
{
    return add_measured(hours->of[SPLIT_COMMUNICATION],
                        add_measured(hours->of[USE_WAITING], hours->of[USE_TRANSFER]));
}

double core_hours_idle(const struct core_hours *hours)
{
    double idle = NAN;
    for (int use = 0; use < USES; use++)
        if (use_is_loss(use) && use != SPLIT_COMMUNICATION && use != USE_IMBALANCE &&
            use != USE_STARTUP && use != USE_WAITING && use != USE_TRANSFER)
            idle = add_measured(idle, hours->of[use]);
    return idle;
}

struct core_hours core_hours_unmeasured(double held)
{
    struct core_hours hours = {held, NAN, NAN, held};
    for (int use = 0; use < USES; use++)
        hours.of[use] = NAN;
    return hours;
}

/* Takes up to `seconds` of those that are left, so that no second is given out twice. */
static double take(double *left_s, double seconds)
{
    if (isnan(seconds) || isnan(*left_s))
        return NAN;
    double taken = fmin(fmax(seconds, 0), *left_s);
    *left_s = *left_s - taken > ROUNDING_S ? *left_s - taken : 0;
    return taken;
}

double held_seconds(const struct digest_row *digest)
{
    double left_s = digest->elapsed_s;
    take(&left_s, digest->split.parts[SPLIT_SUSPENDED].mean);
    return left_s;
}

static void divide_communication(const struct profile *step, double *use_s)
{
    const struct digest_row *digest = step_digest(step);
    const struct waits_digest *waits = waits_digest(step);
    const struct efficiency *e = &digest->efficiency;
    use_s[USE_STARTUP] = take(&use_s[SPLIT_COMMUNICATION], digest->init_s);
    use_s[USE_IMBALANCE] = take(&use_s[SPLIT_COMMUNICATION], e->max_compute_s - e->mean_compute_s);
    if (waits) {
        double ranks = (double)digest->ranks;
        use_s[USE_TRANSFER] = take(&use_s[SPLIT_COMMUNICATION], waits->transfer.sum / ranks);
        use_s[USE_WAITING] =
            take(&use_s[SPLIT_COMMUNICATION], waits->wait.sum / ranks - use_s[USE_IMBALANCE]);
    }
    /* Without a split, as in format 5, there is only the time outside MPI, which the CPU time then
     * bounds. */
    if (!digest->split.measured_ranks)
        use_s[SPLIT_PROGRAM] = take(&use_s[SPLIT_UNEXPLAINED], e->mean_compute_s);
}

/* The split is that of a rank's leading thread, and the rank may hold many cores. Had all the CPU
 * time gone into the seconds of work, this many would still have had none. */
static void find_unused_cores(double cpu_s, double *use_s)
{
    static const int busy[] = {SPLIT_PROGRAM, SPLIT_HELPERS, SPLIT_UNEXPLAINED};
    double busy_s = 0;
    for (size_t i = 0; i < LENGTH_OF(busy); i++)
        busy_s = add_measured(busy_s, use_s[busy[i]]);
    double unused_s = fmax(busy_s - cpu_s, 0);
    for (size_t i = 0; unused_s > 0 && i < LENGTH_OF(busy); i++)
        use_s[busy[i]] *= 1 - unused_s / busy_s;
    use_s[USE_UNUSED] = add_measured(use_s[USE_UNUSED], unused_s);
}

/* The mean core's seconds. */
static void find_uses(const struct profile *step, double seen_cores, double *use_s)
{
    const struct digest_row *digest = step_digest(step);
    struct time_split split = split_of_step(&digest->split);
    double left_s = held_seconds(digest);
    for (int part = 0; part < SPLIT_PARTS; part++)
        use_s[part] = part == SPLIT_SUSPENDED ? NAN : take(&left_s, split.s[part]);
    use_s[USE_IMBALANCE] = use_s[USE_STARTUP] = use_s[USE_WAITING] = use_s[USE_TRANSFER] = NAN;
    /* What is left came after the ends of ranks. One that was cut off may have run for longer than
     * it recorded, and did not report all of its CPU time. */
    use_s[USE_UNUSED] = digest->complete && left_s > 0 ? left_s : NAN;
    if (digest->uses_mpi)
        divide_communication(step, use_s);
    /* A script waits for the steps that it starts, and some may have no profile. */
    take(&use_s[SPLIT_BLOCKED], digest->split.launched_s);
    if (digest->complete && digest->cpu_s >= 0)
        find_unused_cores(digest->cpu_s / seen_cores, use_s);
}

struct core_hours core_hours_of(const struct profile *step)
{
    const struct launch_row *launch = profile_launch(step);
    const struct digest_row *digest = step_digest(step);
    double cores = (double)digest->cores, held_s = held_seconds(digest);
    struct core_hours hours = core_hours_unmeasured(cores * held_s / SECONDS_IN_HOUR);
    if (is_script_step(launch, digest) && !digest->split.measured_ranks)
        return hours;

    /* The cores of missing ranks stay unmeasured. */
    double seen_cores = cores * (double)digest->ranks / (double)launch->ranks, use_s[USES];
    find_uses(step, seen_cores, use_s);
    for (int use = 0; use < USES; use++) {
        hours.of[use] = use_s[use] * seen_cores / SECONDS_IN_HOUR;
        if (use_is_work(use))
            hours.computing = add_measured(hours.computing, hours.of[use]);
        else if (use_is_loss(use))
            hours.lost = add_measured(hours.lost, hours.of[use]);
    }
    hours.unmeasured -= add_measured(add_measured(hours.computing, hours.lost), 0);
    if (hours.unmeasured < ROUNDING_SHARE * hours.held)
        hours.unmeasured = 0;
    if (!isnan(digest->split.parts[SPLIT_SUSPENDED].mean))
        hours.of[SPLIT_SUSPENDED] = cores * (digest->elapsed_s - held_s) / SECONDS_IN_HOUR;
    return hours;
}

void core_hours_add(struct core_hours *sum, const struct core_hours *more)
{
    sum->held += more->held;
    sum->unmeasured += more->unmeasured;
    sum->computing = add_measured(sum->computing, more->computing);
    sum->lost = add_measured(sum->lost, more->lost);
    for (int use = 0; use < USES; use++)
        sum->of[use] = add_measured(sum->of[use], more->of[use]);
}
