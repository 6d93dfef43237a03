/* What the parts of the time split that are no work cost a step: the ranks' own time in them, and
 * the time that other ranks wait because of it. */
#ifndef ANALYSIS_LOSSES_H
#define ANALYSIS_LOSSES_H

#include "analysis/roles.h"

/* Of the recorded time less the wait for a CPU. With less on every rank, time in the kernel is
 * taken as part of the work.
 */
#define NOTABLE_KERNEL_SHARE 0.2

enum loss_kind {
    LOSS_FILES, /* but not MPI-IO, which the rules on MPI book */
    LOSS_BLOCKED,
    LOSS_CPU_WAIT,
    LOSS_KERNEL,
    LOSS_KINDS,
};

struct loss {
    double own_s;    /* a worker's mean */
    double caused_s; /* how much longer the step took, since some ranks have more */
    double moving_s; /* the part of that which only measured waits show: they have it in turn */
    const struct rank_row *worst; /* NULL if no rank has any */
    double worst_s;
    struct rank_set ranks; /* those that have at least half as much as the worst */
};

struct losses {
    struct loss of[LOSS_KINDS];
    bool counts_kernel;
    double skew_s; /* a worker's mean wait for busier ranks, less what these losses caused */
};

/* The result points into the step's ranks. */
void losses_create(const struct profile *step, const struct roles *roles, double recorded_s,
                   struct losses *losses);
void losses_destroy(struct losses *losses);

/* It is not in files of format 5, nor for a rank that was not instrumented. */
bool rank_has_split(const struct rank_row *rank);

/* 0 if it was not measured. */
double rank_part_s(const struct rank_row *rank, enum split_part part);

/* The elapsed time, less pauses and suspension. */
double rank_life_s(const struct rank_row *rank);

/* Of the time that the rank's threads and processes wanted a CPU, the share that they had none. */
double rank_starved_share(const struct rank_row *rank);

double rank_loss_s(const struct losses *losses, const struct rank_row *rank, enum loss_kind kind);

/* The time on a CPU, or waiting for the rank's own threads or device, within the window. Without a
 * split, it is all the time outside MPI. NaN if the time in MPI was not measured. */
double rank_work_s(const struct losses *losses, const struct rank_row *rank);

#endif
