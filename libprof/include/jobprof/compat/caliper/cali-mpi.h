/* Caliper's MPI support. jobprof finds MPI by itself, so this is only cali_init. */
#ifndef JOBPROF_CALI_MPI_H
#define JOBPROF_CALI_MPI_H

#ifdef __cplusplus
extern "C" {
#endif

void cali_mpi_init(void);

#ifdef __cplusplus
}
#endif

#endif
