/* Rank r sleeps r + 1 units and then waits at a barrier. Each prints how long it really slept. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum {
    UNIT_US = 250000
};

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = MPI_Wtime();
    usleep((useconds_t)(rank + 1) * UNIT_US);
    double slept = MPI_Wtime() - start;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    printf("%f\n", slept);
    return 0;
}
