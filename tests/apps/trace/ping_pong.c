/* Two ranks pass a message back and forth: `ping_pong [ROUNDS [MICROSECONDS_BETWEEN]]`. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    long between = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    int rank = 0, payload = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long i = 0; i < 2 * rounds; i++) {
        if (i % 2 != rank) {
            MPI_Recv(&payload, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            continue;
        }
        if (between)
            usleep((useconds_t)between);
        MPI_Send(&payload, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
