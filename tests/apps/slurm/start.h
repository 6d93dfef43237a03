/* MPI_Init for programs that run across the private cluster's nodes. */
#ifndef START_H
#define START_H

#include <mpi.h>
#include <unistd.h>

/* Over TCP, Open MPI 4.1 may crash in MPI_Finalize if a message reached a rank that was still in
 * MPI_Init, so this gives the others time to leave that. */
static inline void start_mpi(int *argc, char ***argv)
{
    MPI_Init(argc, argv);
    usleep(100000);
}

#endif
