#include "node.h"

#include "cgroup.h"
#include "exit_line.h"
#include "handover.h"
#include "helper.h"
#include "job_run.h"
#include "job_variables.h"
#include "journal/environment.h"
#include "loadable_task.h"
#include "options.h"
#include "protocol.h"
#include "task_note.h"
#include "variables.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COMMAND_BYTES = 1100 /* more than a profile keeps, so that it sees a cut */
};

static struct {
    uint32_t step, local_tasks, exited_tasks;
    struct helper prepared; /* its entries are the tasks' environment */
    const char *spool;      /* NULL if the step is not profiled */
    const char *library;    /* likewise */
    bool is_unasked, is_watched;
    char *watchers_cgroup; /* NULL if the watcher stays in the first task's */
    struct helper seal;    /* gains an argument as each task exits */
    /* Where a heterogeneous component's tasks begin in their step. Slurm tells only the tasks, so
     * this is memory that they share until they exec. It is passed on, and never used here. */
    uint32_t *task_offset;
    struct rusage children; /* of slurmstepd, as of the last task that exited */
} state;

static bool find_user(spank_t spank, struct helper_user *user)
{
    return spank_get_item(spank, S_JOB_UID, &user->uid) == ESPANK_SUCCESS &&
           spank_get_item(spank, S_JOB_GID, &user->gid) == ESPANK_SUCCESS &&
           spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &user->groups, &user->group_count) ==
               ESPANK_SUCCESS;
}

static void run_as_user(spank_t spank, struct helper *helper)
{
    struct helper_user user = {0};
    if (find_user(spank, &user))
        helper_run(helper, &user);
}

static void add_command(spank_t spank, struct helper *helper)
{
    char command[COMMAND_BYTES] = ENV_COMMAND "=", **argv = NULL;
    int argc = 0;
    spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
    for (int i = 0; i < argc && argv[i]; i++) {
        size_t used = strlen(command);
        snprintf(command + used, sizeof command - used, "%s%c", argv[i], WORD_END);
    }
    helper->hidden = strdup(command);
}

/* Of this step on this node. A step with no limit on its memory has the job's. */
static void add_allocation(spank_t spank, struct helper *helper)
{
    uint16_t cpus = 0;
    uint64_t memory_mib = 0;
    char *cores = NULL;
    spank_get_item(spank, S_JOB_NCPUS, &cpus);
    spank_get_item(spank, S_STEP_ALLOC_CORES, &cores);
    spank_get_item(spank, S_STEP_ALLOC_MEM, &memory_mib);
    if (!memory_mib)
        spank_get_item(spank, S_JOB_ALLOC_MEM, &memory_mib);
    helper_add_number(helper, "cpus", cpus);
    helper_add(helper, "cores", cores);
    helper_add_number(helper, "memory_mib", (long long)memory_mib);
}

static void read_entries(spank_t spank, struct helper *helper)
{
    for (char *entry = NULL; (entry = helper_next_entry(helper, entry));) {
        if (strncmp(entry, ENV_REQUEST "=", sizeof ENV_REQUEST) == 0)
            set_job_variable(spank, ENV_REQUEST, entry + sizeof ENV_REQUEST);
        if (strncmp(entry, ENV_SPOOL "=", sizeof ENV_SPOOL) == 0)
            state.spool = entry + sizeof ENV_SPOOL;
        if (strncmp(entry, "LD_PRELOAD+=", strlen("LD_PRELOAD+=")) == 0)
            state.library = entry + strlen("LD_PRELOAD+=");
        state.is_unasked |= strcmp(entry, UNASKED_ENTRY) == 0;
        state.is_watched |= strcmp(entry, WATCH_ENTRY) == 0;
    }
}

static void start_seal(void)
{
    helper_init(&state.seal, "seal");
    helper_add(&state.seal, "spool", state.spool);
    helper_add_number(&state.seal, "unasked", state.is_unasked);
    helper_add_number(&state.seal, "unwatched", !state.is_watched);
    state.seal.is_unasked = state.is_unasked;
    void *shared = mmap(NULL, sizeof *state.task_offset, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    state.task_offset = shared == MAP_FAILED ? NULL : shared;
}

/* Returns a spec for the helper to make the job's request from, or NULL. */
static const char *begin_job(spank_t spank)
{
    const char *spec = handover_receive(spank), *home = job_variable(spank, "HOME");
    char run[JOB_RUN_BYTES];
    job_run_begin(run, false);
    set_job_variable(spank, ENV_RUN, plugin_options.site ? run : NULL);
    if (plugin_options.site)
        spank_setenv(spank, ENV_JOB_HOME, home ? home : "", 0);
    return spec;
}

void node_prepare(spank_t spank)
{
    spank_get_item(spank, S_JOB_STEPID, &state.step);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &state.local_tasks);
    const char *spec = state.step == BATCH_STEP ? begin_job(spank) : NULL;
    state.is_unasked = !spec && !job_variable(spank, ENV_REQUEST);
    if (state.step == EXTERN_STEP || (state.is_unasked && !plugin_options.site) ||
        site_is_switched_off(plugin_options.site))
        return;

    struct helper *helper = &state.prepared;
    helper_init(helper, "prepare");
    helper->is_unasked = state.is_unasked;
    helper_add(helper, "spec", spec);
    helper_add_number(helper, "step", state.step);
    helper_add_number(helper, "supervisor", getpid());
    helper_add(helper, "node", getenv("SLURMD_NODENAME"));
    helper_add(helper, "SLURM_CONF", getenv("SLURM_CONF"));
    /* The variable counts every component of a heterogeneous step, and the first value holds. */
    uint32_t tasks = 1;
    spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &tasks);
    helper_add(helper, "tasks", job_variable(spank, "SLURM_STEP_NUM_TASKS"));
    helper_add_number(helper, "tasks", tasks);
    add_command(spank, helper);
    add_allocation(spank, helper);
    helper_add_job(helper, job_variable, spank);
    run_as_user(spank, helper);
    read_entries(spank, helper);
    if (state.spool)
        start_seal();
    if (state.spool && state.is_watched)
        state.watchers_cgroup = cgroup_beside_tasks();
}

void node_begin_tasks(void)
{
    getrusage(RUSAGE_CHILDREN, &state.children);
    if (state.prepared.argv)
        helper_tell(&state.prepared);
}

static void name_task(spank_t spank)
{
    const char *in_step = job_variable(spank, "SLURM_PROCID");
    uint32_t in_component = 0;
    spank_get_item(spank, S_TASK_GLOBAL_ID, &in_component);
    uint32_t task = in_step ? (uint32_t)strtoul(in_step, NULL, 10) : in_component;
    if (state.task_offset)
        *state.task_offset = task - in_component;
    char value[32];
    snprintf(value, sizeof value, "%u:%d", task, getpid());
    spank_setenv(spank, ENV_TASK, value, 1);
    task_note_write(state.spool, task);
}

/* From a task's context, so that it sees the tasks' files and lies within the job's limits. */
static void start_watcher(spank_t spank, const struct helper_user *user)
{
    int local_task = -1;
    spank_get_item(spank, S_TASK_ID, &local_task);
    if (!state.is_watched || local_task != 0)
        return;
    struct helper helper;
    helper_init(&helper, "watch");
    char manifest[PATH_MAX]; /* the task's first command may empty /dev/shm */
    snprintf(manifest, sizeof manifest, "%s/" MANIFEST_FILE, state.spool);
    helper.input = manifest;
    helper_add(&helper, "spool", state.spool);
    helper_add(&helper, ENV_NVML, job_variable(spank, ENV_NVML));
    helper_add(&helper, ENV_POWERCAP, job_variable(spank, ENV_POWERCAP));
    helper_start_detached(&helper, user, state.watchers_cgroup);
    helper_destroy(&helper);
}

/* Under `srun --wait-for-children`, a task lasts as long as anything in its cgroup. Only root can
 * take the watcher out of it. */
void node_enter_task(spank_t spank)
{
    struct helper_user user = {0};
    if (state.watchers_cgroup && find_user(spank, &user))
        start_watcher(spank, &user);
}

/* Where it cannot, the loader would complain or give up. This runs as the user, for good, and sees
 * the files as the task will. */
static bool can_load_library(spank_t spank)
{
    char **argv = NULL;
    int argc = 0;
    spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
    const char *task = job_variable(spank, "SLURM_PROCID");
    return !job_variable(spank, "SLURM_CONTAINER") && state.library &&
           access(state.library, R_OK) == 0 &&
           loadable_task(argc, argv, task ? (unsigned)strtoul(task, NULL, 10) : 0,
                         job_variable(spank, "PATH"), state.spool);
}

void node_set_task_environment(spank_t spank)
{
    const struct variables variables = {job_variable, set_job_variable, spank};
    /* What an enclosing step set up is for its own node and tasks. */
    if (job_variable(spank, ENV_SPOOL))
        variables_unload(&variables);
    spank_unsetenv(spank, ENV_SPOOL);
    spank_unsetenv(spank, ENV_NODE_SPOOL);
    if (!state.spool)
        return;

    for (char *entry = NULL; (entry = helper_next_entry(&state.prepared, entry));)
        variables_change(&variables, entry);
    name_task(spank);
    if (!state.watchers_cgroup)
        start_watcher(spank, NULL);
    if (!can_load_library(spank))
        variables_unload(&variables);
}

static void add_exit(spank_t spank)
{
    uint32_t task = 0;
    pid_t pid = 0;
    int status = 0;
    spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
    spank_get_item(spank, S_TASK_PID, &pid);
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    task += state.task_offset ? *state.task_offset : 0;
    char value[EXIT_LINE_BYTES];
    struct rusage before = state.children;
    getrusage(RUSAGE_CHILDREN, &state.children);
    exit_line_write(value, task, pid, status, &before, &state.children);
    helper_add(&state.seal, "exit", value);
}

static void end_job(spank_t spank, int64_t ended_unix_ms)
{
    struct helper helper;
    int status = 0;
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    helper_init(&helper, "job-end");
    helper.is_unasked = !state.spool || state.is_unasked;
    helper_add_number(&helper, "ended", ended_unix_ms);
    helper_add_number(&helper, "killed", WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    helper_add_number(&helper, "profiled", state.spool != NULL);
    helper_add_number(&helper, "has_script", state.spool != NULL);
    helper_add_job(&helper, job_variable, spank);
    run_as_user(spank, &helper);
    helper_tell(&helper);
    helper_destroy(&helper);
}

void node_note_task_exit(spank_t spank)
{
    if (state.spool)
        add_exit(spank);
    if (++state.exited_tasks != state.local_tasks)
        return;

    /* One time for both helpers, so that they agree on whether the job was too short. */
    int64_t ended_unix_ms = now_unix_ms();
    if (state.spool) {
        helper_add_number(&state.seal, "ended", ended_unix_ms);
        run_as_user(spank, &state.seal);
        helper_tell(&state.seal);
    }
    /* Even when the job itself was not profiled, some of its steps may have been. What has stalled
     * once is not waited for a second time. */
    if (state.step == BATCH_STEP && !state.seal.was_late &&
        !site_is_switched_off(plugin_options.site))
        end_job(spank, ended_unix_ms);
    helper_destroy(&state.seal);
}
