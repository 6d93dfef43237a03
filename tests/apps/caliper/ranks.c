/* An MPI program with a config, which starts before MPI does or after it: `ranks CONFIG
 * early|late`. With a third word, the last rank ends without flushing. */
#include <caliper/cali-manager.h>
#include <caliper/cali.h>
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv)
{
    cali_ConfigManager manager;
    cali_ConfigManager_add(cali_ConfigManager_new(&manager), argv[1]);
    if (strcmp(argv[2], "early") == 0)
        cali_ConfigManager_start(&manager);
    int rank, size, sum = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    cali_ConfigManager_start(&manager);

    CALI_MARK_BEGIN("main");
    for (int i = 0; i <= rank; i++) {
        CALI_MARK_BEGIN("work");
        CALI_MARK_END("work");
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    CALI_MARK_END("main");
    if (argc == 3 || rank + 1 < size)
        cali_ConfigManager_flush(&manager);
    MPI_Finalize();
    return 0;
}
