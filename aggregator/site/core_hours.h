/* What became of the core-hours that a step held. docs/site.md gives the reasoning. */
#ifndef SITE_CORE_HOURS_H
#define SITE_CORE_HOURS_H

#include "model/profile.h"

#define SECONDS_IN_HOUR 3600.0

/* Each core-hour has one use: a part of the time split, or one of these. */
enum {
    /* These four are taken out of SPLIT_COMMUNICATION, which keeps what cannot be told apart. */
    USE_IMBALANCE = SPLIT_PARTS,
    USE_STARTUP,
    USE_WAITING, /* for other ranks, beyond the imbalance of their totals */
    USE_TRANSFER,
    USE_UNUSED, /* cores on which nothing ran, beside a rank's work or after its end */
    USES,
};

/* A use that was not measured is NaN, and counts as nothing in the sums. */
struct core_hours {
    /* held = computing + lost + unmeasured. Suspended hours are in none of them. */
    double held, computing, lost, unmeasured;
    double of[USES];
};

/* Work is the time on a CPU or a GPU that counts as computing. */
bool use_is_work(int use);
bool use_is_loss(int use);

/* What is left of SPLIT_COMMUNICATION, with waiting and transfer. */
double core_hours_communication(const struct core_hours *hours);

/* The losses other than communication, imbalance and start-up. */
double core_hours_idle(const struct core_hours *hours);

/* A rank without MPI that is no step of Slurm's own: a batch script, a shell or a command of
 * `jobprof run`. What it starts may run out of its sight. */
bool is_script_step(const struct launch_row *launch, const struct digest_row *digest);

struct core_hours core_hours_of(const struct profile *step);

/* The elapsed time, less the mean rank's suspension. */
double held_seconds(const struct digest_row *digest);

/* Hours of which nothing is known. With 0, it is the start of a sum. */
struct core_hours core_hours_unmeasured(double held);

void core_hours_add(struct core_hours *sum, const struct core_hours *more);

#endif
