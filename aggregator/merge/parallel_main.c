/* jobprof-merge-mpi: the one executable that links MPI. `jobprof merge` starts it under a launcher.
 * Process 0 walks the folder; for each step, all read a share and reduce it along a binary tree. */
#include "merge/launcher.h"
#include "merge/pack.h"
#include "merge/rebuild.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_MESSAGE = 1 << 30
};

static int rank, size;

static int piece(uint64_t left)
{
    return left < LARGEST_MESSAGE ? (int)left : LARGEST_MESSAGE;
}

static void send_step(const struct profile *step, int to)
{
    size_t length;
    char *bytes = step_pack(step, &length);
    MPI_Send(&(uint64_t){length}, 1, MPI_UINT64_T, to, 0, MPI_COMM_WORLD);
    for (size_t at = 0; at < length; at += LARGEST_MESSAGE)
        MPI_Send(bytes + at, piece(length - at), MPI_BYTE, to, 0, MPI_COMM_WORLD);
    free(bytes);
}

static void receive_step(struct partial *partial, int from)
{
    uint64_t length = 0;
    MPI_Recv(&length, 1, MPI_UINT64_T, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    char *bytes = xcalloc(length, 1);
    for (size_t at = 0; at < length; at += LARGEST_MESSAGE)
        MPI_Recv(bytes + at, piece(length - at), MPI_BYTE, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    step_unpack(bytes, &step);
    free(bytes);
    partial_add_step(partial, &step);
    profile_destroy(&step);
}

static void read_and_reduce(const struct sources *sources, struct partial *partial)
{
    sources_read(sources, (size_t)rank, (size_t)size, partial);
    for (int stride = 1; stride < size; stride *= 2) {
        if (rank & stride) {
            send_step(&partial->step, rank - stride);
            return;
        }
        if (rank + stride < size)
            receive_step(partial, rank + stride);
    }
}

/* An order is the folder, the launch and the files, each ended by a NUL. An empty one means stop.
 * Only process 0 lists the folder, so all agree on the files even while more are arriving. */
static void broadcast_order(char **order, int *length)
{
    MPI_Bcast(length, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (!*order)
        *order = xcalloc((size_t)*length, 1);
    MPI_Bcast(*order, *length, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static void read_with_others(const struct sources *sources, struct partial *partial)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    char *folder = path_absolute(sources->step_folder);
    fprintf(out, "%s%c%s%c", folder, '\0', sources->launch_id, '\0');
    for (size_t i = 0; i < sources->files.count; i++)
        fprintf(out, "%s%c", sources->files.items[i], '\0');
    char *order = buffer_close(&buffer);
    broadcast_order(&order, &(int){(int)buffer.size});
    free(order);
    free(folder);
    read_and_reduce(sources, partial);
}

/* Process 0 gives the order to stop; the others carry one out. Returns false once it was to stop.
 */
static bool next_order(void)
{
    char *order = NULL;
    int length = 0;
    broadcast_order(&order, &length);
    if (length) {
        const char *at = order + strlen(order) + 1;
        struct sources sources = {.step_folder = xstrdup(order), .launch_id = xstrdup(at)};
        while ((at += strlen(at) + 1) < order + length)
            names_add(&sources.files, xstrdup(at));
        struct partial partial;
        partial_init(&partial);
        read_and_reduce(&sources, &partial);
        partial_destroy(&partial);
        sources_destroy(&sources);
    }
    free(order);
    return length != 0;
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
    if (argc != 2) {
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

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int status = 0;
    if (size != launcher.size)
        status = refuse(&launcher, library, remedy);
    else if (rank == 0)
        status = rebuild_profile(argv[1], read_with_others, size);
    while (next_order())
        continue;
    MPI_Finalize();
    return status;
}
