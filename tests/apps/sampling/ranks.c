/* Rank 1 has more to do in `refine`, and the others wait for it. The argument is how much. */
#include "burn.h"

#include <mpi.h>
#include <stdlib.h>

OWN_FRAME static void advance(void)
{
    BURN(0.2);
}

OWN_FRAME static void refine(double seconds)
{
    BURN(seconds);
}

OWN_FRAME static void agree(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* waits here */
    STAY();
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    advance();
    refine(rank == 1 ? strtod(argv[1], NULL) : 0.1);
    agree();
    return MPI_Finalize();
}
