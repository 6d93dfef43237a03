#include "site/core_hours.h"

#include "analysis/time_split.h"

#include <ctype.h>
#include <math.h>

#define ROUNDING_S 1e-9

bool is_script_step(const struct launch_row *launch, const struct digest_row *digest)
{
    return launch->ranks == 1 && !digest->uses_mpi && !isdigit((unsigned char)*launch->step_id);
}

struct core_hours core_hours_unmeasured(double held)
{
    return (struct core_hours){held, NAN, NAN, held, {NAN, NAN, NAN, NAN}};
}

static double add_measured(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

/* Takes up to `seconds` of those that are left, so that no second is given out twice. */
static double take(double *left_s, double seconds)
{
    if (isnan(seconds))
        return NAN;
    double taken = fmin(fmax(seconds, 0), *left_s);
    *left_s = *left_s - taken > ROUNDING_S ? *left_s - taken : 0;
    return taken;
}

struct core_hours core_hours_of(const struct launch_row *launch, const struct digest_row *digest)
{
    struct step_split split = step_split_of(digest);
    double cores = (double)digest->cores;
    struct core_hours hours = core_hours_unmeasured(cores * digest->elapsed_s / SECONDS_IN_HOUR);
    if (is_script_step(launch, digest))
        return hours;

    /* The mean core's seconds. Those of missing ranks stay unmeasured. */
    double seen_cores = cores * (double)digest->ranks / (double)launch->ranks;
    double left_s = digest->elapsed_s, computing_s = NAN, lost_s[LOSSES] = {NAN, NAN, NAN, NAN};
    if (!isnan(split.communication_s)) {
        computing_s = take(&left_s, split.compute_s);
        lost_s[LOSS_IMBALANCE] = take(&left_s, split.imbalance_s);
        lost_s[LOSS_COMMUNICATION] = take(&left_s, split.communication_s);
    }
    lost_s[LOSS_STARTUP] = take(&left_s, digest->init_s);

    /* Had all the CPU time gone into the seconds that are not lost yet, this many would still have
     * had none. A rank that was cut off did not report all of its CPU time. */
    double rest_s = add_measured(computing_s, left_s);
    if (digest->complete && digest->cpu_s >= 0) {
        lost_s[LOSS_IDLE] = fmax(rest_s - digest->cpu_s / seen_cores, 0);
        double busy_share = rest_s > 0 ? 1 - lost_s[LOSS_IDLE] / rest_s : 1;
        computing_s *= busy_share;
        left_s *= busy_share;
    }

    double to_hours = seen_cores / SECONDS_IN_HOUR;
    for (enum loss loss = 0; loss < LOSSES; loss++) {
        hours.losses[loss] = lost_s[loss] * to_hours;
        hours.lost = add_measured(hours.lost, hours.losses[loss]);
    }
    hours.computing = computing_s * to_hours;
    hours.unmeasured =
        left_s * to_hours + (cores - seen_cores) * digest->elapsed_s / SECONDS_IN_HOUR;
    return hours;
}

void core_hours_add(struct core_hours *sum, const struct core_hours *more)
{
    sum->held += more->held;
    sum->unmeasured += more->unmeasured;
    sum->computing = add_measured(sum->computing, more->computing);
    sum->lost = add_measured(sum->lost, more->lost);
    for (enum loss loss = 0; loss < LOSSES; loss++)
        sum->losses[loss] = add_measured(sum->losses[loss], more->losses[loss]);
}
