/* The cost of a message that a rank sends to itself, and of a collective of one. */
#include "measure.h"

#include <mpi.h>

enum {
    REPEATS = 8192,
    ROUNDS = 40
};

static void message(int repeats)
{
    double sent = 0, received;
    for (int i = 0; i < repeats; i++) {
        MPI_Request request;
        MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void collective(int repeats)
{
    double own = 0, sum;
    for (int i = 0; i < repeats; i++)
        MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    struct measurement measurements[] = {{"floor", floor_batch, REPEATS},
                                         {"message", message, REPEATS},
                                         {"collective", collective, REPEATS}};
    size_t count = sizeof measurements / sizeof *measurements;
    measure(measurements, count, ROUNDS);
    print_measurements(measurements, count);
    printf("RESULT exchanges %d\n", 3 * REPEATS * ROUNDS);
    return MPI_Finalize();
}
