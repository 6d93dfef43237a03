#include "core/lifecycle/role.h"

#include "core/process.h"
#include "journal/absence.h"
#include "journal/launchers.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* bash defines these two itself, and its own must not be called before its main. */
static void libc_setenv(const char *name, const char *value, int overwrite)
{
    ((__typeof__(&setenv))dlsym(RTLD_NEXT, "setenv"))(name, value, overwrite);
}

static void libc_unsetenv(const char *name)
{
    ((__typeof__(&unsetenv))dlsym(RTLD_NEXT, "unsetenv"))(name);
}

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text && *text >= '0' && *text <= '9' ? (int)strtol(text, NULL, 10) : JOURNAL_UNKNOWN;
}

/* MPICH's launcher gives its ranks no id of the launch, and Open MPI 4's has 16 bits. */
static void name_launch(void)
{
    char id[40];
    snprintf(id, sizeof id, "%x-%llx", getpid(), (unsigned long long)clock_ns(CLOCK_REALTIME));
    libc_setenv(ENV_LAUNCH, id, 1);
    libc_unsetenv(ENV_RANK_PID);
    libc_unsetenv(ENV_OUTER_RANK);
    libc_unsetenv(ENV_NODE_SPOOL); /* MPICH's would copy it over that of every other node */
}

/* The first process to see its rank in the environment is the one that mpirun started. */
static bool claim_rank(void)
{
    int claimed_by = number_in(ENV_RANK_PID);
    if (claimed_by != JOURNAL_UNKNOWN)
        return claimed_by == getpid();
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    libc_setenv(ENV_RANK_PID, pid, 1);
    return true;
}

static void identify_under_mpirun(struct journal_identity *identity, const char *launch)
{
    const char *pmix_namespace = getenv("PMIX_NAMESPACE");
    identity->rank = number_in("OMPI_COMM_WORLD_RANK");
    identity->size = number_in("OMPI_COMM_WORLD_SIZE");
    if (identity->rank == JOURNAL_UNKNOWN) {
        identity->rank = number_in("PMI_RANK");
        identity->size = number_in("PMI_SIZE");
        /* A PMIx namespace here would be that of the step that runs MPICH's daemons. */
        pmix_namespace = number_in("PMI_SPAWNED") > 0 ? "spawned" : NULL;
    }
    char *outer = getenv(ENV_OUTER_RANK);
    if (outer && identity->rank == JOURNAL_UNKNOWN) {
        identity->rank = (int)strtol(outer, &outer, 10);
        identity->size = (int)strtol(outer, &outer, 10);
        pmix_namespace = outer + (*outer == ' ');
    }
    copy_text(identity->launch, sizeof identity->launch, launch);
    if (pmix_namespace)
        copy_text(identity->pmix_namespace, sizeof identity->pmix_namespace, pmix_namespace);
    identity->is_first = identity->rank != JOURNAL_UNKNOWN && claim_rank();
}

bool role_may_record(const char *spool, struct journal_identity *identity)
{
    const char *task = getenv(ENV_TASK);
    const char *task_pid = task ? strchr(task, ':') : NULL;
    bool is_task = task_pid && strtol(task_pid + 1, NULL, 10) == getpid();

    enum role role = role_by_name(program_invocation_short_name);
    if (role == ROLE_MPIRUN)
        name_launch();
    /* The daemon of an mpirun that was not preloaded, as under salloc: its step is the launch. */
    const char *step = getenv("SLURM_STEP_ID");
    if (role == ROLE_RELAY && is_task && step && strcmp(program_invocation_short_name, "srun") != 0)
        libc_setenv(ENV_LAUNCH, step, 0);
    if (role == ROLE_MPIRUN || role == ROLE_RELAY)
        spool_leave_mark(spool, is_task ? SPOOL_TASK_IS_LAUNCHER : SPOOL_RAN_LAUNCHER);
    if (role != ROLE_PROGRAM)
        return false;

    identity->task = number_in(ENV_TASK);
    identity->rank = identity->size = JOURNAL_UNKNOWN;
    identity->is_first = is_task;
    const char *launch = getenv(ENV_LAUNCH);
    if (launch && !is_task)
        identify_under_mpirun(identity, launch);
    return true;
}
