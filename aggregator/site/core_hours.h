/* What became of the core-hours that a step held. docs/site.md gives the reasoning. */
#ifndef SITE_CORE_HOURS_H
#define SITE_CORE_HOURS_H

#include "model/digest.h"
#include "model/rows.h"

#define SECONDS_IN_HOUR 3600.0

enum loss {
    LOSS_IMBALANCE,
    LOSS_COMMUNICATION,
    LOSS_STARTUP,
    LOSS_IDLE,
    LOSSES,
};

/* held = computing + lost + unmeasured, and lost is the sum of the losses. A part that was not
 * measured is NaN, and counts as nothing in those sums. */
struct core_hours {
    double held, computing, lost, unmeasured;
    double losses[LOSSES];
};

/* A rank without MPI that is no step of Slurm's own: a batch script, a shell or a command of
 * `jobprof run`. What it starts may run out of its sight. */
bool is_script_step(const struct launch_row *launch, const struct digest_row *digest);

struct core_hours core_hours_of(const struct launch_row *launch, const struct digest_row *digest);

/* Hours of which nothing is known. With 0, it is the start of a sum. */
struct core_hours core_hours_unmeasured(double held);

void core_hours_add(struct core_hours *sum, const struct core_hours *more);

#endif
