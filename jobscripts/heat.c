/* The demo's program: heat spreading through a plate, split into strips. Higher ranks get more
 * rows, so the profile has a load imbalance to show. */
#include <jobprof.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COLUMNS = 1024,
    LEAST_ROWS = 256,
    STEPS = 1000
};

typedef double row[COLUMNS];

static void exchange_halos(row *plate, int rows, int rank, int size)
{
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    MPI_Request requests[4];
    jobprof_begin("halo");
    MPI_Irecv(plate[0], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(plate[rows + 1], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(plate[1], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(plate[rows], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    jobprof_end("halo");
}

static void relax(row *from, row *to, int rows)
{
    jobprof_begin("stencil");
    for (int i = 1; i <= rows; i++)
        for (int j = 1; j < COLUMNS - 1; j++)
            to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
    jobprof_end("stencil");
}

static double total_heat(row *plate, int rows)
{
    double heat = 0;
    jobprof_begin("total heat");
    for (int i = 1; i <= rows; i++)
        for (int j = 0; j < COLUMNS; j++)
            heat += plate[i][j];
    MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    jobprof_end("total heat");
    return heat;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    jobprof_set("strips", "uneven");

    int rows = LEAST_ROWS + LEAST_ROWS * rank / (size > 1 ? size - 1 : 1);
    row *memory = calloc(2 * ((size_t)rows + 2), sizeof(row));
    if (!memory)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    row *plates[2] = {memory, memory + rows + 2};
    for (int i = 1; i <= rows; i++)
        for (int j = 1; j < COLUMNS - 1; j++)
            plates[0][i][j] = 1;

    double heat = 0;
    jobprof_begin("solve");
    for (int step = 1; step <= STEPS; step++) {
        exchange_halos(plates[(step - 1) % 2], rows, rank, size);
        relax(plates[(step - 1) % 2], plates[step % 2], rows);
        if (step % 50 == 0)
            heat = total_heat(plates[step % 2], rows);
    }
    jobprof_end("solve");

    if (rank == 0)
        printf("Heat left after %d steps: %.0f\n", STEPS, heat);
    free(memory);
    return MPI_Finalize();
}
