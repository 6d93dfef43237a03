/* Another PMPI tool. */
#include <mpi.h>
#include <stdio.h>

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    fputs("the tool saw a send\n", stderr);
    return PMPI_Send(buf, count, datatype, dest, tag, comm);
}
