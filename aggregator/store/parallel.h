/* Parallel HDF5. Only jobprof-merge-mpi has this file. */
#ifndef STORE_PARALLEL_H
#define STORE_PARALLEL_H

#include "store/shares.h"

/* For all of MPI_COMM_WORLD. Call it before MPI_Init. Returns NULL if this HDF5 was built without
 * MPI. */
parallel_access *store_parallel_access(void);

#endif
