/* The POP efficiencies of a step, over the time between MPI_Init and MPI_Finalize. */
#ifndef ANALYSIS_EFFICIENCY_H
#define ANALYSIS_EFFICIENCY_H

#include "model/digest.h"
#include "model/rows.h"

/* Where some ranks use MPI, only those count in any efficiency. */
bool any_rank_uses_mpi(const struct table *ranks);

/* Where no rank uses MPI, there is only the load balance of their run times. The result points
 * into `ranks`. */
struct efficiency efficiency_of(const struct table *ranks);

#endif
