/* The programs that start ranks and are none themselves, known by name. */
#ifndef JOURNAL_LAUNCHERS_H
#define JOURNAL_LAUNCHERS_H

#include <string.h>

enum role {
    ROLE_PROGRAM,
    ROLE_MPIRUN,
    ROLE_RELAY, /* starts ranks on another's behalf */
    ROLE_JOBPROF,
};

static inline enum role role_by_name(const char *name)
{
    static const struct {
        char name[20];
        enum role role;
    } known[] = {
        {"mpirun", ROLE_MPIRUN},
        {"mpiexec", ROLE_MPIRUN},
        {"orterun", ROLE_MPIRUN},
        {"prterun", ROLE_MPIRUN},
        {"prte", ROLE_MPIRUN},
        {"srun", ROLE_RELAY},
        {"orted", ROLE_RELAY},
        {"prted", ROLE_RELAY},
        {"hydra_pmi_proxy", ROLE_RELAY},
        {"hydra_bstrap_proxy", ROLE_RELAY},
        {"pmi_proxy", ROLE_RELAY},
        {"jobprof", ROLE_JOBPROF},
        {"jobprof-merge-mpi", ROLE_JOBPROF},
    };
    size_t length = strcspn(name, "."); /* mpirun.openmpi, mpiexec.hydra */
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strncmp(known[i].name, name, length) == 0 && !known[i].name[length])
            return known[i].role;
    return ROLE_PROGRAM;
}

#endif
