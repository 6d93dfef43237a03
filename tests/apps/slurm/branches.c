/* Gives every rank another call tree, entered in another order, so that a merge has work to do. */
#include <jobprof.h>
#include <mpi.h>
#include <stdio.h>

static void pass_round_ring(int rank, int size)
{
    char sent[64] = {0}, received[64];
    jobprof_begin("exchange");
    MPI_Sendrecv(sent, 8 * (rank % 8 + 1), MPI_CHAR, (rank + 1) % size, 0, received,
                 sizeof received, MPI_CHAR, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    jobprof_end("exchange");
}

int main(int argc, char **argv)
{
    int rank, size;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    snprintf(name, sizeof name, "rank %d", rank);
    jobprof_set("set by", name);

    jobprof_begin("main");
    for (int part = rank; part >= 0; part--) {
        snprintf(name, sizeof name, "part %d", part);
        jobprof_begin(name);
        jobprof_end(name);
    }
    const char *side = rank % 2 ? "odd" : "even";
    jobprof_begin(side);
    pass_round_ring(rank, size);
    jobprof_end(side);
    jobprof_end("main");
    MPI_Finalize();
    return 0;
}
