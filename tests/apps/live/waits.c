/* Four ranks that run 40 collectives and then wait in the way that the argument names. Each makes
 * the file ready-RANK first. Those that only dawdle go on when there is a file named go. */
#include <jobprof.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int rank, value, sum;

static void dawdle(void)
{
    jobprof_begin("mesh");
    while (access("go", F_OK) != 0)
        usleep(20000);
    jobprof_end("mesh");
}

static void reduce(MPI_Comm comm)
{
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm);
}

static void receive(int from, int tag)
{
    MPI_Recv(&value, 1, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void wait_as(const char *way)
{
    if (strcmp(way, "skip") == 0) {
        rank == 2 ? receive(3, 9) : reduce(MPI_COMM_WORLD);
    } else if (strcmp(way, "leave") == 0 && rank != 2) {
        reduce(MPI_COMM_WORLD);
    } else if (strcmp(way, "cycle") == 0) {
        receive(rank == 3 ? 0 : (rank + 1) % 3, 7);
    } else if (strcmp(way, "mismatch") == 0) {
        rank == 1 ? (void)MPI_Barrier(MPI_COMM_WORLD) : reduce(MPI_COMM_WORLD);
    } else if (strcmp(way, "slow") == 0) {
        if (rank == 2)
            dawdle();
        reduce(MPI_COMM_WORLD);
    } else if (strcmp(way, "exit") == 0) {
        rank >= 2 ? _exit(0) : receive(2, 7);
    } else if (strcmp(way, "idle") == 0) {
        dawdle();
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    jobprof_begin("solve");
    for (int i = 0; i < 40; i++)
        reduce(MPI_COMM_WORLD);
    char name[32];
    snprintf(name, sizeof name, "ready-%d", rank);
    FILE *file = fopen(name, "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    wait_as(argv[1]);
    jobprof_end("solve");
    MPI_Finalize();
    return 0;
}
