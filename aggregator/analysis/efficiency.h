/* The POP efficiencies of a step, over the time between MPI_Init and MPI_Finalize. */
#ifndef ANALYSIS_EFFICIENCY_H
#define ANALYSIS_EFFICIENCY_H

#include "model/digest.h"
#include "model/rows.h"

/* Where some ranks use MPI, only those count in any efficiency. */
bool any_rank_uses_mpi(const struct table *ranks);

/* Where no rank uses MPI, there is only the load balance of their run times, and no slowest rank.
 * The result points into `ranks`. */
struct efficiency efficiency_of(const struct table *ranks);

/* Sets `serialisation` and `transfer`. `ideal_s` is how long the window would take if transfers
 * took no time, or NaN. */
void efficiency_split_communication(struct efficiency *efficiency, double ideal_s);

/* From 0 to 1, whatever the rounding; NaN if either is not known, or the whole is 0. */
double share_of(double part, double whole);

#endif
