/* Makes 100 reductions. Then rank 2 stops in a region and the others wait for it in a barrier. Each
 * leaves a file "stuck-RANK" with its pid when it is there. Once there is a file "go", rank 2 ends
 * in the way that the argument names. */
#include <jobprof.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int rank;
static _Thread_local bool announces_wait;

static void announce(void)
{
    char name[32];
    snprintf(name, sizeof name, "stuck-%d", rank);
    FILE *file = fopen(name, "w");
    if (file) {
        fprintf(file, "%d\n", getpid());
        fclose(file);
    }
}

/* Open MPI calls this while it waits, given mpi_yield_when_idle. */
int sched_yield(void)
{
    if (announces_wait)
        announce();
    announces_wait = false;
    return (int)syscall(SYS_sched_yield);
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
    int sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    jobprof_begin("solve");
    for (int i = 0; i < 100; i++)
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 2) {
        jobprof_begin("checkpoint");
        announce();
        end(argc > 1 ? argv[1] : "");
    }
    announces_wait = true;
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
