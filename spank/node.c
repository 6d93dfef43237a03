#include "node.h"

#include "helper.h"
#include "journal/environment.h"
#include "protocol.h"
#include "variables.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    COMMAND_BYTES = 1024
};

static struct {
    uint32_t job, step, local_tasks, exited_tasks;
    struct helper prepared; /* its entries are the tasks' environment */
    const char *spool;      /* NULL if the step is not profiled */
    struct helper seal;     /* gains an argument as each task exits */
} state;

/* Returns the job's variable, uncopied, or NULL. */
static const char *job_variable(spank_t spank, const char *name)
{
    char **environment = NULL;
    size_t length = strlen(name);
    spank_get_item(spank, S_JOB_ENV, &environment);
    for (char **entry = environment; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

static bool run_as_user(spank_t spank, struct helper *helper)
{
    struct helper_user user = {0};
    if (spank_get_item(spank, S_JOB_UID, &user.uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &user.gid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &user.groups, &user.group_count) !=
            ESPANK_SUCCESS)
        return false;
    return helper_run(helper, &user);
}

static void add_command(spank_t spank, struct helper *helper)
{
    char command[COMMAND_BYTES] = "", **argv = NULL;
    int argc = 0;
    spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
    for (int i = 0; i < argc && argv[i]; i++) {
        size_t used = strlen(command);
        snprintf(command + used, sizeof command - used, "%s%s", i ? " " : "", argv[i]);
    }
    helper_add(helper, "program", argc ? argv[0] : NULL);
    helper_add(helper, "command", command);
}

void node_prepare(spank_t spank)
{
    static const struct {
        const char *key, *variable;
    } passed[] = {
        {"request", ENV_REQUEST},          {"restart", "SLURM_RESTART_COUNT"},
        {"job_name", "SLURM_JOB_NAME"},    {"umask", "SLURM_UMASK"},
        {"cluster", "SLURM_CLUSTER_NAME"},

    };
    uint32_t tasks = 1;
    spank_get_item(spank, S_JOB_ID, &state.job);
    spank_get_item(spank, S_JOB_STEPID, &state.step);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &state.local_tasks);
    spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &tasks);
    if (state.step == EXTERN_STEP || !job_variable(spank, ENV_REQUEST))
        return;

    struct helper *helper = &state.prepared;
    helper_init(helper, "prepare");
    helper_add_number(helper, "job", state.job);
    helper_add_number(helper, "step", state.step);
    helper_add_number(helper, "tasks", tasks);
    helper_add(helper, "node", getenv("SLURMD_NODENAME"));
    add_command(spank, helper);
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
        helper_add(helper, passed[i].key, job_variable(spank, passed[i].variable));
    if (!run_as_user(spank, helper)) {
        helper_destroy(helper);
        return;
    }
    for (char *entry = NULL; (entry = helper_next_entry(helper, entry));)
        if (strncmp(entry, ENV_SPOOL "=", sizeof ENV_SPOOL) == 0)
            state.spool = entry + sizeof ENV_SPOOL;
    if (state.spool) {
        helper_init(&state.seal, "seal");
        helper_add(&state.seal, "spool", state.spool);
    }
}

static const char *get_variable(void *spank, const char *name)
{
    return job_variable(spank, name);
}

static void set_variable(void *spank, const char *name, const char *value)
{
    if (value)
        spank_setenv(spank, name, value, 1);
    else
        spank_unsetenv(spank, name);
}

void node_set_task_environment(spank_t spank)
{
    /* What an enclosing step set up is for its own node and tasks. */
    spank_unsetenv(spank, ENV_SPOOL);
    spank_unsetenv(spank, ENV_NODE_SPOOL);

    const struct variables variables = {get_variable, set_variable, spank};
    for (char *entry = NULL; (entry = helper_next_entry(&state.prepared, entry));)
        variables_change(&variables, entry);
    uint32_t task = 0;
    if (state.spool && spank_get_item(spank, S_TASK_GLOBAL_ID, &task) == ESPANK_SUCCESS) {
        char value[32];
        snprintf(value, sizeof value, "%u:%d", task, getpid());
        spank_setenv(spank, ENV_TASK, value, 1);
    }
}

static void add_exit(spank_t spank)
{
    uint32_t task = 0;
    pid_t pid = 0;
    int status = 0;
    struct timespec now;
    spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
    spank_get_item(spank, S_TASK_PID, &pid);
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    clock_gettime(CLOCK_MONOTONIC, &now);
    char value[80];
    snprintf(value, sizeof value, "%u:%d:%d:%lld", task, pid, status,
             now.tv_sec * 1000000000LL + now.tv_nsec);
    helper_add(&state.seal, "exit", value);
}

void node_note_task_exit(spank_t spank)
{
    if (state.spool)
        add_exit(spank);
    if (++state.exited_tasks != state.local_tasks)
        return;

    if (state.spool) {
        run_as_user(spank, &state.seal);
        helper_destroy(&state.seal);
    }
    /* Even when the job itself was not profiled, some of its steps may have been. */
    if (state.step == BATCH_STEP) {
        struct helper helper;
        int status = 0;
        spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
        helper_init(&helper, "job-end");
        helper_add_number(&helper, "killed", WIFSIGNALED(status));
        helper.is_unasked = !state.spool;
        helper_add_number(&helper, "job", state.job);
        helper_add(&helper, "request", job_variable(spank, ENV_REQUEST));
        helper_add(&helper, "cluster", job_variable(spank, "SLURM_CLUSTER_NAME"));
        run_as_user(spank, &helper);
        helper_destroy(&helper);
    }
}
