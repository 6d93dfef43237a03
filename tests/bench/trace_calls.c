/* The cost of a region and of an MPI call, in batches so long that each has the trace grow. */
#include "measure.h"

#include "journal/environment.h"

#include <glob.h>
#include <jobprof.h>
#include <mpi.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    REPEATS = 32768,
    ROUNDS = 60
};

static void region(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        jobprof_begin("compute_forces");
        jobprof_end("compute_forces");
    }
}

static void send_to_nobody(int repeats)
{
    double payload = 0;
    for (int i = 0; i < repeats; i++)
        MPI_Send(&payload, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static long long spooled_bytes(void)
{
    char pattern[SPOOL_PATH_MAX + 16];
    const char *spool = getenv(ENV_SPOOL);
    snprintf(pattern, sizeof pattern, "%s/*.trace", spool ? spool : ".");
    glob_t traces;
    long long bytes = 0;
    struct stat status;
    if (glob(pattern, 0, NULL, &traces) != 0)
        return 0;
    for (size_t i = 0; i < traces.gl_pathc; i++)
        bytes += stat(traces.gl_pathv[i], &status) == 0 ? status.st_blocks * 512
                                                        : 0; /* the rest is a hole */
    globfree(&traces);
    return bytes;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    struct measurement measurements[] = {{"floor", floor_batch, REPEATS},
                                         {"region", region, REPEATS},
                                         {"send", send_to_nobody, REPEATS}};
    size_t count = sizeof measurements / sizeof *measurements;
    measure(measurements, count, ROUNDS);
    print_measurements(measurements, count);
    printf("RESULT events %d\nRESULT spooled_bytes %lld\n", 2 * REPEATS * ROUNDS, spooled_bytes());
    return MPI_Finalize();
}
