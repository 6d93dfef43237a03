#include "launch/world.h"

#include "util/alloc.h"
#include "util/command_line.h"
#include "util/files.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_ANCESTORS = 32
};

char *process_command(long pid)
{
    char words[COMMAND_BYTES] = "";
    read_small_file(words, sizeof words, "/proc/%ld/cmdline", pid);
    return command_line_of_words(words, sizeof words, true);
}

static long parent_of(long pid)
{
    char status[128];
    read_small_file(status, sizeof status, "/proc/%ld/stat", pid);
    const char *name_end = strrchr(status, ')');
    return name_end && strlen(name_end) > 4 ? strtol(name_end + 4, NULL, 10) : 0;
}

/* MPICH's mpiexec puts no id in the environment, but gives all its proxies one address to call. */
static void write_hydras_address(FILE *out)
{
    long pid = getppid();
    bool found = false;
    for (int up = 0; !found && pid > 1 && up < MOST_ANCESTORS; up++, pid = parent_of(pid)) {
        char *command = process_command(pid);
        const char *flag = strstr(command, "_proxy --control-port ");
        const char *address = flag ? flag + strlen("_proxy --control-port ") : NULL;
        if ((found = address != NULL))
            fprintf(out, "%.*s/", (int)strcspn(address, " "), address);
        free(command);
    }
}

static void write_variables(FILE *out, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (getenv(names[i]))
            fprintf(out, "%s/", getenv(names[i]));
}

char *world_id(void)
{
    /* An mpirun's ranks may lie in several of Slurm's steps, so the innermost launcher decides. */
    static const char *const of_open_mpi[] = {"OMPI_MCA_orte_precondition_transports",
                                              "PMIX_NAMESPACE"};
    static const char *const of_others[] = {"I_MPI_HYDRA_UUID", "PALS_APID", "FLUX_JOB_ID"};
    static const char *const of_srun[] = {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID",
                                          "SLURM_RESTART_COUNT"};
    struct buffer key;
    FILE *out = buffer_open(&key);
    if (getenv("OMPI_COMM_WORLD_RANK"))
        write_variables(out, of_open_mpi, LENGTH_OF(of_open_mpi));
    if (ftell(out) == 0 && getenv("PMI_RANK"))
        write_hydras_address(out);
    if (ftell(out) == 0)
        write_variables(out, of_others, LENGTH_OF(of_others));
    if (ftell(out) == 0 && getenv("SLURM_STEP_ID"))
        write_variables(out, of_srun, LENGTH_OF(of_srun));
    if (ftell(out) == 0)
        write_variables(out, of_open_mpi, LENGTH_OF(of_open_mpi));
    buffer_close(&key);
    char *id = *key.text ? xformat("%016" PRIx64, text_hash(key.text)) : NULL;
    free(key.text);
    return id;
}
