/* A library whose one function is called -DNAME, and lies at the same address whatever that is. */
#include <mpi.h>

int NAME(void);

int NAME(void)
{
    return MPI_Barrier(MPI_COMM_SELF) + 1;
}
