/* `jobprof run`: plays the plugin's part round one command. */
#include "cli/commands.h"
#include "exit_line.h"
#include "job_run.h"
#include "journal/environment.h"
#include "launch/allocation.h"
#include "launch/deadline.h"
#include "launch/finish.h"
#include "launch/prepare.h"
#include "launch/stragglers.h"
#include "launch/task.h"
#include "live/watcher.h"
#include "merge/launcher.h"
#include "protocol.h"
#include "spool/spool.h"
#include "store/folder.h"
#include "util/child.h"
#include "util/command_line.h"
#include "util/limits.h"
#include "variables.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
    MANY_STEPS = 16,
    LARGE_JOB_FILE_BYTES = 512 << 10,
};

/* A profiled script that only launches steps is no step itself. */
static void tell_enclosing_step(void)
{
    const char *spool = getenv(ENV_NODE_SPOOL);
    struct error ignored;
    if (spool)
        file_write(spool, SPOOL_RAN_LAUNCHER, "", &ignored);
}

/* One command, and what is decided for it. */
struct run {
    char **argv;
    struct site site;
    struct request request;
    struct step_facts facts;
    bool in_slurm;
    struct decision decision;
    char *spool; /* NULL if the command runs unprofiled */
    struct task task;
};

/* Then an srun in the command that makes a job of its own has that job's folder. */
static bool has_locked_output(const struct run *run)
{
    return settings_find(&run->site.settings, SITE_LOCKED "output") != NULL;
}

static void prepare(struct run *run, struct names *environment)
{
    char *token = random_token(), *command = command_line_of_argv(run->argv, true);
    /* Within a job, numbers are for Slurm's steps. */
    char *step_id = run->in_slurm ? xformat("run-%.8s", token) : xstrdup("");
    mode_t mask = umask(0);
    umask(mask);
    struct manifest manifest = {
        .job_id = run->facts.job_id,
        .job_name = run->facts.job_name,
        .node = getenv("SLURMD_NODENAME"),
        .account = run->facts.account,
        .command = command,
        .program = run->argv[0],
        .allocation = run->in_slurm ? allocation_of_enclosing_job() : allocation_find(0, "", 0),
        .step_id = step_id,
        .launch_id = token,
        .tasks = 1,
        .umask = mask,
        .supervisor = getpid(),
    };

    static const char *const stale[] = {UNLOADING_CHANGES, ENV_SPOOL, ENV_NODE_SPOOL, ENV_LAUNCH,
                                        ENV_RANK_PID};
    for (size_t i = 0; i < LENGTH_OF(stale); i++)
        names_add(environment, xstrdup(stale[i]));
    struct error error;
    if (run->decision.profiled && !run->decision.automatic &&
        !(run->spool =
              prepare_step(&run->site, &run->decision, manifest, true, environment, &error)))
        tell_user("not profiling: %s", error.text);
    if (run->spool)
        tell_enclosing_step();

    /* An srun in the command, mpirun's included, then adds its ranks to the same profile. */
    if (!has_locked_output(run))
        request_fix_folder(&run->request, run->decision.folder);
    char *encoded = request_encode(&run->request);
    names_add(environment, xformat(ENV_REQUEST "=%s", encoded));
    free(encoded);
    free(step_id);
    free(command);
    free(token);
}

/* A job's end gathers its steps only where the plugin is installed, so that is done here too, until
 * there are so many that each run would pay noticeably for those before it. */
static bool has_many_steps(const char *folder)
{
    DIR *listing = opendir(folder);
    int count = 0;
    while (listing && count <= MANY_STEPS && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    struct stat status;
    char *path = xformat("%s/" JOB_FILE, folder);
    bool is_large = stat(path, &status) == 0 && status.st_size > LARGE_JOB_FILE_BYTES;
    free(path);
    return count > MANY_STEPS || is_large;
}

static void merge(const struct run *run, const struct names *sealed)
{
    const char *folder = run->decision.folder, *job_id = run->facts.job_id;
    if (run->in_slurm)
        stragglers_wait(SRUNS_OF_MPIRUN, job_id, ENV_SPOOL, run->spool);
    if (!run->in_slurm || !has_many_steps(folder)) {
        finish_job(folder, job_id, sealed, run->in_slurm || !has_locked_output(run), true);
        return;
    }
    spool_note_job_folder(settings_text(&run->site.settings, KEY_SPOOL), run->facts.cluster, job_id,
                          (struct job_note){folder});
    for (size_t i = 0; i < sealed->count; i++)
        finish_step(folder, job_id, sealed->items[i]);
}

static void stop_watcher(const struct run *run)
{
    if (watcher_is_wanted(&run->decision.settings))
        watcher_stop(run->spool);
}

static void finish(void *context)
{
    const struct run *run = context;
    char exit[EXIT_LINE_BYTES];
    exit_line_write(exit, 0, run->task.pid, run->task.wait_status, &(struct rusage){0},
                    &run->task.usage);
    struct names sealed = {0};
    deadline_set(DEADLINE_SECONDS);
    int64_t ended_unix_ms = now_unix_ms();
    stop_watcher(run);
    if (finish_node(run->spool, exit, ended_unix_ms, &sealed))
        merge(run, &sealed);
    names_destroy(&sealed);
}

/* Where `ulimit -u` or `-n` leaves no room for a child. Returns the errno of a failure. */
static int become_unprofiled(struct run *run)
{
    tell_user("not profiling: cannot start a process: %s", strerror(run->task.exec_errno));
    if (run->spool) {
        stop_watcher(run);
        spool_discard(run->spool);
    }
    limits_restore();
    execvp(run->argv[0], run->argv);
    return errno;
}

static int profile_command(struct run *run)
{
    char *own_job_id = job_id_of_own_run();
    run->facts = (struct step_facts){.job_id = own_job_id, .job_name = basename(run->argv[0])};
    facts_add_user(&run->facts);
    if (run->in_slurm)
        facts_add_job(&run->facts, own_variables.get, NULL);
    policy_decide(&run->site, &run->request, &run->facts, &run->decision);
    if (!run->decision.automatic)
        tell_of_decision(&run->decision);

    struct names environment = {0};
    prepare(run, &environment);
    if (run->spool && watcher_is_wanted(&run->decision.settings))
        watcher_start(run->spool);
    run->task = task_run(run->argv, &environment);
    if (!run->task.pid)
        run->task.exec_errno = become_unprofiled(run);
    int wait_status = run->task.wait_status, cause = run->task.exec_errno;
    int status = WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status)
                                          : WEXITSTATUS(wait_status);
    ignore_write_signals();
    if (cause) {
        tell_user("cannot run %s: %s", run->argv[0], strerror(cause));
        status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        if (run->spool) {
            stop_watcher(run);
            spool_discard(run->spool);
        }
    } else if (run->spool && !run_aside(finish, run, DEADLINE_SECONDS, DEADLINE_SECONDS + 1)) {
        tell_user("gave up on saving the profile after %d s; " WHO_FINISHES, DEADLINE_SECONDS);
    }
    names_destroy(&environment);
    decision_destroy(&run->decision);
    free(run->spool);
    free(own_job_id);
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"profile", required_argument, NULL, 'p'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *spec = "default", *folder = NULL;
    for (int option; (option = next_option(&run_command, argc, argv, "+:ho:", options)) != -1;) {
        if (option == 'o')
            folder = optarg;
        else /* "--profile --" is the bare option, as srun has it */
            spec = strcmp(optarg, "--") == 0 ? "default" : optarg;
        if (option == 'p' && strcmp(optarg, "--") == 0)
            break;
    }
    if (optind == argc)
        return wrong_call(&run_command, "name the command to run");
    if (launcher_detect().size > 1)
        return wrong_call(&run_command,
                          "it goes in front of the launcher: jobprof run -- mpirun ...");

    struct run run = {.argv = argv + optind, .in_slurm = getenv("SLURM_JOB_ID") != NULL};
    struct error error;
    int status = EXIT_WRONG_CALL;
    site_find(&run.site, NULL);
    if (request_freeze(&run.request, spec, folder, getenv(ENV_REQUEST), run.in_slurm, &error) < 0)
        tell_user("%s", error.text);
    else
        status = profile_command(&run);
    request_destroy(&run.request);
    site_destroy(&run.site);
    return status;
}

const struct command run_command = {
    .name = "run",
    .arguments = "[--profile SPEC] [-o DIR] -- COMMAND...",
    .purpose = "profile a command or an mpirun, with no need of Slurm",
    .details =
        "Runs COMMAND, profiles it or the ranks that it launches on this machine, and returns\n"
        "its exit status.\n\n"
        "  --profile SPEC    a YAML file, presets, and features to add or with a minus to\n"
        "                    remove, as in job.yaml,-regions\n"
        "  -o, --output DIR  the profile's folder (default: jobprof-run-<time>-<pid>)\n",
    .run = run,
};
