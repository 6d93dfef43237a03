/* Fills as many tables as a release has, for the profiles in tests/data. */
#include <jobprof.h>
#include <mpi.h>
#include <time.h>

static double numbers[1000];

static void compute(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (int turn = 0; turn < 100; turn++)
            for (int i = 0; i < 1000; i++)
                numbers[i] = numbers[i] * 0.5 + 1;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    jobprof_set("mesh", "fine");
    jobprof_begin("solve");
    for (int step = 0; step < 6; step++) {
        jobprof_iteration_begin("solve", step);
#pragma omp parallel num_threads(1)
        compute();
        MPI_Sendrecv_replace(numbers, 100, MPI_DOUBLE, !rank, 0, !rank, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    }
    jobprof_work(1e9, 4e9);
    jobprof_end("solve");
    MPI_Finalize();
    return 0;
}
