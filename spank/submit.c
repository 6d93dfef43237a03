#include "submit.h"

#include "arguments.h"
#include "handover.h"
#include "helper.h"
#include "job_run.h"
#include "journal/environment.h"
#include "options.h"
#include "protocol.h"
#include "variables.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

enum option_id {
    OPTION_SPEC,
    OPTION_FOLDER,
};

static struct {
    const char *command_line_spec;
    char *option_values[2];
    char *inherited_request;
    char *inherited_slurm_profile;
    bool inside_job; /* started within an allocation that somebody else made */
    pid_t pid;
    bool has_step;
    uint32_t step;
    bool has_spec;  /* of its own, and not by inheritance */
    bool names_job; /* srun --jobid: it neither makes the job nor knows its age */
    bool is_async;
    char *job_name; /* of the allocation, before srun puts its own in its place */
} state;

static int take_option(int id, const char *value, int remote)
{
    if (!remote && value) {
        free(state.option_values[id]);
        state.option_values[id] = strdup(value);
    }
    return 0;
}

void submit_register_options(spank_t spank)
{
    static struct spank_option options[] = {
        {"jobprof", "SPEC",
         "Profile with jobprof. SPEC is default, none, a YAML file, a preset, or features to add "
         "or (with a minus) remove: mpi,regions,gpu,io,sample,trace,roofline. Same as "
         "--profile[=SPEC].",
         1, OPTION_SPEC, take_option},
        {"jobprof-dir", "DIR", "Write the profile to DIR instead of jobprof-<jobid>.", 1,
         OPTION_FOLDER, take_option},
    };
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        spank_option_register(spank, &options[i]);
}

static char *copy_of_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? strdup(value) : NULL;
}

void submit_read_command_line(int argc, char **argv)
{
    bool is_srun = spank_context() == S_CTX_LOCAL;
    state.pid = getpid();
    state.inside_job = is_srun && (getenv("SLURM_JOB_ID") || getenv("SLURM_JOBID"));
    state.command_line_spec = arguments_scan(argc, argv, is_srun, !plugin_options.keeps_arguments);
    state.names_job = is_srun && arguments_have(argc, argv, true, "jobid", strlen("jobi"));
    state.is_async = is_srun && arguments_have(argc, argv, true, "async", strlen("as"));
    const char *named = arguments_value(argc, argv, is_srun, 0, "jobid"),
               *own = getenv("SLURM_JOB_ID");
    if (!state.inside_job || (state.names_job && !(named && own && strcmp(named, own) == 0)))
        unsetenv(ENV_RUN);
    if (state.inside_job)
        state.job_name = copy_of_variable("SLURM_JOB_NAME");
    else
        unsetenv(ENV_JOB_NAME);

    /* A job that a profiled one submits may run where the library is not, as on another cluster. */
    if (!is_srun && getenv(ENV_SPOOL)) {
        variables_unload(&own_variables);
        unsetenv(ENV_SPOOL);
        unsetenv(ENV_NODE_SPOOL);
    }
    /* The job's options come back as variables. They were dealt with when it was submitted, and a
     * file that they name may be gone by now. */
    state.inherited_request = copy_of_variable(ENV_REQUEST);
    unsetenv("SLURM_SPANK__SLURM_SPANK_OPTION_jobprof_jobprof");
    unsetenv("SLURM_SPANK__SLURM_SPANK_OPTION_jobprof_jobprof_dir");
    /* sbatch and salloc show `#SBATCH --profile` only by setting this, so it must start unset. */
    state.inherited_slurm_profile = copy_of_variable("SLURM_PROFILE");
    if (!is_srun)
        unsetenv("SLURM_PROFILE");
}

/* Returns what this command asks for, or NULL if it says nothing of its own. */
static const char *own_spec(void)
{
    const char *slurm_profile = spank_context() == S_CTX_LOCAL ? NULL : getenv("SLURM_PROFILE");
    state.has_spec = state.command_line_spec || state.option_values[OPTION_SPEC] || slurm_profile;
    if (!slurm_profile && !state.inherited_request)
        slurm_profile = state.inherited_slurm_profile;

    if (state.command_line_spec)
        return state.command_line_spec;
    if (state.option_values[OPTION_SPEC])
        return state.option_values[OPTION_SPEC];
    return slurm_profile ? arguments_spec_of_slurm_value(slurm_profile) : NULL;
}

static int freeze_request(void)
{
    const char *spec = own_spec(), *folder = state.option_values[OPTION_FOLDER];
    if (state.inherited_slurm_profile)
        setenv("SLURM_PROFILE", state.inherited_slurm_profile, 0);
    /* A step takes its job's request as it is; a new job needs one of its own. */
    if (!spec && !folder && (state.inside_job || !state.inherited_request))
        return 0;
    /* The switch may be gone by the time that the job runs, and `none` must still hold then. */
    bool declines = spec && strcasecmp(spec, "none") == 0;
    if (site_is_switched_off(plugin_options.site) && !declines) {
        fputs("jobprof: not profiling: the site has turned jobprof off\n", stderr);
        unsetenv(ENV_REQUEST);
        return 0;
    }

    struct helper helper;
    helper_init(&helper, "submit");
    helper.is_unasked = declines;
    helper_add(&helper, "spec", spec);
    helper_add(&helper, "folder", folder);
    helper_add(&helper, ENV_REQUEST, state.inherited_request);
    helper_add_number(&helper, "inside_job", state.inside_job);
    helper_run(&helper, NULL);
    helper_tell(&helper);
    bool ran = helper.succeeded;
    const char *request = helper_next_entry(&helper, NULL);
    if (request)
        setenv(ENV_REQUEST, request, 1);
    helper_destroy(&helper);
    /* A helper that is broken must not stop the job; one that ran and gave nothing has refused. */
    return ran && !request ? -1 : 0;
}

static bool is_command(const char *name)
{
    return strcmp(program_invocation_short_name, name) == 0;
}

static bool may_be_profiled(void)
{
    return getenv(ENV_REQUEST) || plugin_options.site;
}

/* sbatch comes here for each component of a heterogeneous job, but its script gets the environment
 * of the first. */
int submit_freeze_request(void)
{
    static bool is_later_component;
    char *first = copy_of_variable(ENV_REQUEST);
    int result = freeze_request();
    const char *request = getenv(ENV_REQUEST);
    if (is_later_component && request && (!first || strcmp(first, request) != 0) &&
        is_command("sbatch"))
        fputs("jobprof: ignoring the request of a later component; a heterogeneous job takes it "
              "from its first\n",
              stderr);
    is_later_component = true;
    free(first);
    return result;
}

static void begin_run(bool is_one_step)
{
    char run[JOB_RUN_BYTES];
    job_run_begin(run, is_one_step);
    if (plugin_options.site)
        setenv(ENV_RUN, run, 1);
}

static void run_for_job(struct helper *helper)
{
    helper->is_unasked = !getenv(ENV_REQUEST);
    helper_add_job(helper, own_variables.get, NULL);
    helper_run(helper, NULL);
    helper_tell(helper);
    helper_destroy(helper);
}

static void name_step(void)
{
    char token[48];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(token, sizeof token, "%lx-%llx-%x", now.tv_nsec, (long long)now.tv_sec, getpid());
    setenv(ENV_LAUNCH_TOKEN, token, 1);
    if (state.job_name)
        setenv(ENV_JOB_NAME, state.job_name, 0);
    /* Such an srun leaves at once, and calls no further hook. */
    if (state.is_async && !site_is_switched_off(plugin_options.site)) {
        struct helper helper;
        helper_init(&helper, "step-sent");
        run_for_job(&helper);
    }
}

void submit_name_launch(spank_t spank)
{
    const char *array = getenv("SLURM_ARRAY_JOB_ID"), *home = getenv("HOME");
    if (may_be_profiled() && !state.inside_job && array)
        setenv(ENV_PARENT_ARRAY, array, 1);
    if (plugin_options.site && home)
        setenv(ENV_JOB_HOME, home, 0);
    if (is_command("sbatch"))
        handover_send(spank, state.has_spec, state.option_values[OPTION_FOLDER] != NULL,
                      state.inherited_slurm_profile);
    else if (spank_context() != S_CTX_LOCAL)
        begin_run(false); /* salloc has no later hook before its command */
    else if (may_be_profiled())
        name_step();
}

void submit_note_step(spank_t spank)
{
    /* A heterogeneous step comes here once for each component; the first names it. */
    if (state.has_step)
        return;
    state.has_step = spank_get_item(spank, S_JOB_STEPID, &state.step) == ESPANK_SUCCESS;
    if (!state.inside_job && !state.names_job) /* only now, after its time in the queue */
        begin_run(true);
}

void submit_finish(void)
{
    struct helper helper;
    if (getpid() != state.pid || site_is_switched_off(plugin_options.site))
        return;
    if (state.has_step && may_be_profiled()) {
        helper_init(&helper, "step-end");
        helper_add_number(&helper, "step", state.step);
        helper_add_number(&helper, "inside_job", state.inside_job);
        helper_add_number(&helper, "made_job", !state.inside_job && !state.names_job);
    } else if (getenv("SLURM_JOB_ID") && is_command("salloc")) {
        helper_init(&helper, "job-end");
        helper_add_number(&helper, "profiled", getenv(ENV_REQUEST) != NULL);
    } else {
        return;
    }
    run_for_job(&helper);
}
