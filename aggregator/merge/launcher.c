#include "merge/launcher.h"

#include "util/text.h"

#include <stdlib.h>

static bool read_place(struct launcher *launcher, const char *rank_name, const char *size_name)
{
    const char *rank = getenv(rank_name), *size = getenv(size_name);
    return rank && size && text_to_integer(rank, &launcher->rank) &&
           text_to_integer(size, &launcher->size);
}

struct launcher launcher_detect(void)
{
    /* An mpirun's daemons may themselves be tasks of an srun, so the inner launcher comes first. */
    struct launcher open_mpi = {.name = "Open MPI's mpirun", .offers_pmix = true};
    if (read_place(&open_mpi, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"))
        return open_mpi;
    struct launcher pmi = {.name = "MPICH's mpiexec or srun --mpi=pmi2", .offers_pmi = true};
    if (read_place(&pmi, "PMI_RANK", "PMI_SIZE"))
        return pmi;
    /* In the shell of `srun --pty`, the other tasks are not running this command. */
    struct launcher srun = {.offers_pmix = getenv("PMIX_RANK") != NULL};
    srun.name = srun.offers_pmix ? "srun --mpi=pmix" : "srun --mpi=none";
    if (!getenv("SLURM_PTY_PORT") && read_place(&srun, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"))
        return srun;
    return (struct launcher){.size = 1, .name = "no launcher"};
}
