/* On two ranks: rank 0 waits in one barrier, which it reaches by two paths. With an argument, the
 * ranks then wait for each other until they are killed. */
#include "../sampling/burn.h"

#include <jobprof.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int rank;

OWN_FRAME static double meet(int delay_us)
{
    if (rank == 1)
        usleep(delay_us); /* the delay */
    double began = MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD); /* the meeting */
    return MPI_Wtime() - began;
}

OWN_FRAME static void briefly(void)
{
    printf("%d briefly %f\n", rank, meet(100000));
}

OWN_FRAME static void at_length(void)
{
    printf("%d at_length %f\n", rank, meet(400000));
}

static inline __attribute__((always_inline)) void exchange(void)
{
    char in[8], out[8] = "";
    MPI_Sendrecv(out, 8, MPI_CHAR, !rank, 0, in, 8, MPI_CHAR, !rank, 0, /* the exchange */
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

OWN_FRAME static void hang(void)
{
    alarm(1);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the hang */
    else
        MPI_Barrier(MPI_COMM_WORLD); /* the other hang */
    STAY();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 3; i++)
        exchange();
    briefly();
    jobprof_begin("solve");
    for (int i = 0; i < 7; i++)
        exchange();
    at_length();
    jobprof_end("solve");
    if (argc > 1)
        hang();
    MPI_Finalize();
}
