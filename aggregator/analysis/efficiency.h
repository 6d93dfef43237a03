/* The POP efficiencies of a step, over the time between MPI_Init and MPI_Finalize. */
#ifndef ANALYSIS_EFFICIENCY_H
#define ANALYSIS_EFFICIENCY_H

#include "model/rows.h"

/* Every figure is NaN, and `slowest` NULL, where MPI time was not measured. */
struct efficiency {
    double window_s; /* the longest of any rank */
    double mean_compute_s, max_compute_s;
    double load_balance;            /* mean compute / max compute */
    double communication;           /* max compute / window */
    double parallel;                /* their product */
    double mpi_share;               /* of all ranks' windows */
    const struct rank_row *slowest; /* the rank that computes longest, which the others wait for */
};

/* Where some ranks use MPI, only those count in any efficiency. */
bool any_rank_uses_mpi(const struct table *ranks);

/* Where no rank uses MPI, there is only the load balance of their run times. */
struct efficiency efficiency_of(const struct table *ranks);

#endif
