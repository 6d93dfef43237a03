/* Passes a token round the ranks, so that every event has a known place in time. */
#include <jobprof.h>
#include <mpi.h>

enum {
    ROUNDS = 20
};

int main(int argc, char **argv)
{
    int rank, size, token = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    jobprof_begin("main");
    for (int round = 0; round < ROUNDS; round++) {
        jobprof_begin("round");
        if (rank == 0)
            MPI_Send(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&token, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        if (rank != 0)
            MPI_Send(&token, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
        jobprof_end("round");
    }
    jobprof_end("main");
    return MPI_Finalize();
}
