/* The calls that the program makes in every language; see mpi/test_languages.py. The argument, if
 * any, names another way to end. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void finalize(void)
{
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "";
    int rank = 0, size = 0, out[3] = {1, 2, 3}, in[10], all[8];
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Irecv(in, 10, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    MPI_Send(out, 3, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    all[rank] = in[1];
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INT, MPI_COMM_WORLD);
    if (rank == 0)
        printf("sum %d\n", all[0] + all[1]);
    if (strcmp(ending, "atexit") == 0)
        return atexit(finalize);
    return strcmp(ending, "none") == 0 ? 0 : MPI_Finalize();
}
