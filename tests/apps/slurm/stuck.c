/* Makes 100 reductions. Then rank 2 stops in a region and the others wait for it in a barrier. Each
 * leaves a file "stuck-RANK" with its pid first. Once there is a file "go", rank 2 ends in the way
 * that the argument names. */
#include "start.h"

#include <jobprof.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void announce(int rank)
{
    char name[32];
    snprintf(name, sizeof name, "stuck-%d", rank);
    FILE *file = fopen(name, "w");
    if (file) {
        fprintf(file, "%d\n", getpid());
        fclose(file);
    }
}

static void end(const char *how)
{
    while (access("go", F_OK) < 0)
        usleep(10000);
    if (strcmp(how, "segfault") == 0)
        *(volatile int *)(size_t)(how[0] - 's') = 1; /* NOLINT: that is the point */
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 9);
    if (strcmp(how, "_exit") == 0)
        _exit(3);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    int rank = 0, sum = 0;
    start_mpi(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    jobprof_begin("solve");
    for (int i = 0; i < 100; i++)
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 2)
        jobprof_begin("checkpoint");
    announce(rank);
    if (rank == 2)
        end(argc > 1 ? argv[1] : "");
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
