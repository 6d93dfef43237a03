/* Another tool of the profiling interface, whose wrapper has a frame. With -DDEEP, a helper too. */
#include <mpi.h>

static volatile int sends;

#ifdef DEEP
static
    __attribute__((noinline))
#else
static inline
    __attribute__((always_inline))
#endif
    int
    pass_on(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    int result = PMPI_Send(buf, count, datatype, dest, tag, comm);
    sends++;
    return result;
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    int result = pass_on(buf, count, datatype, dest, tag, comm);
    sends++;
    return result;
}
