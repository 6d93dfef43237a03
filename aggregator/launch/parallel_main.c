/* jobprof-merge-mpi: the one executable that links MPI. `jobprof merge` starts it under a launcher.
 * Process 0 walks the folder, and the others help with each step. */
#include "launch/rebuild.h"
#include "merge/launcher.h"
#include "merge/progress.h"
#include "store/parallel.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_MESSAGE = 1 << 30
};

static int piece(size_t left)
{
    return left < LARGEST_MESSAGE ? (int)left : LARGEST_MESSAGE;
}

/* MPI ends every process on any failure. */
static bool send_by_mpi(const struct crew *crew, int to, const void *data, size_t size)
{
    (void)crew;
    for (size_t at = 0; at < size; at += LARGEST_MESSAGE)
        MPI_Send((const char *)data + at, piece(size - at), MPI_BYTE, to, 0, MPI_COMM_WORLD);
    return true;
}

static bool receive_by_mpi(const struct crew *crew, int from, void *data, size_t size)
{
    (void)crew;
    for (size_t at = 0; at < size; at += LARGEST_MESSAGE)
        MPI_Recv((char *)data + at, piece(size - at), MPI_BYTE, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return true;
}

static int lead(const struct crew *crew, const char *profile, bool shows_progress)
{
    int status = rebuild_profile(profile, merge_means_of_crew(crew, shows_progress));
    step_merge_release(crew);
    return status;
}

/* Under another MPI's launcher, MPI_Init would abort or make every process rank 0 of 1. */
static int refuse(const struct launcher *launcher, const char *library, const char *remedy)
{
    if (launcher->rank == 0)
        tell_user(
            "the parallel merge was built with %s, which %s cannot start; use %s, or no launcher",
            library, launcher->name, remedy);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        tell_user("this program is started by `jobprof merge`");
        return 2;
    }
    struct launcher launcher = launcher_detect();
#ifdef OPEN_MPI
    const char *library = "Open MPI", *remedy = "its mpirun or srun --mpi=pmix";
    bool can_start = launcher.offers_pmix;
#else
    const char *library = "MPICH", *remedy = "its mpiexec or srun --mpi=pmi2";
    bool can_start = launcher.offers_pmi;
#endif
    if (!can_start)
        return refuse(&launcher, library, remedy);

    /* We use no shared file pointer, and only this way of keeping one needs no messages. Left to
     * choose, Open MPI's processes may disagree, and then read each other's as the file's data. */
    setenv("OMPI_MCA_sharedfp", "individual", false);
    struct crew crew = {.fan = 2,
                        .send = send_by_mpi,
                        .receive = receive_by_mpi,
                        .parallel = store_parallel_access()};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &crew.member);
    MPI_Comm_size(MPI_COMM_WORLD, &crew.size);
    int status = 0;
    if (crew.size != launcher.size)
        status = refuse(&launcher, library, remedy);
    else if (crew.member == 0)
        status = lead(&crew, argv[1], strcmp(argv[2], "progress") == 0);
    else
        step_merge_serve(&crew);
    MPI_Finalize();
    return status;
}
