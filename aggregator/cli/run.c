/* `jobprof run`: plays the plugin's part round one command. */
#include "cli/commands.h"
#include "journal/environment.h"
#include "journal/ticks.h"
#include "launch/child.h"
#include "launch/finish.h"
#include "launch/prepare.h"
#include "launch/stragglers.h"
#include "merge/launcher.h"
#include "protocol.h"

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
    COMMAND_BYTES = 1023,
};

static char *new_job_id(void)
{
    char stamp[32];
    struct tm local;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    return xformat("run-%s-%d", stamp, getpid());
}

static char *join_words(char **words)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    for (char **word = words; *word; word++)
        fprintf(out, "%s%s", word == words ? "" : " ", *word);
    char *text = buffer_close(&buffer);
    if (buffer.size > COMMAND_BYTES)
        text[COMMAND_BYTES] = '\0';
    return text;
}

/* A profiled script that only launches steps is no step itself. */
static void tell_enclosing_step(void)
{
    const char *spool = getenv(ENV_NODE_SPOOL);
    struct error ignored;
    if (spool)
        file_write(spool, SPOOL_RAN_LAUNCHER, "", &ignored);
}

/* Returns the spool, or NULL if the command is to run unprofiled. */
static char *prepare(const struct request *request, const char *job_id, bool in_slurm, char **argv,
                     struct names *environment)
{
    char *token = random_token(), *command = join_words(argv), *spool = NULL;
    /* Within a job, numbers are for Slurm's steps. */
    char *step_id = in_slurm ? xformat("run-%.8s", token) : xstrdup("");
    mode_t mask = umask(0);
    umask(mask);
    struct manifest manifest = {
        .job_id = job_id,
        .job_name = in_slurm ? getenv("SLURM_JOB_NAME") : basename(argv[0]),
        .node = getenv("SLURMD_NODENAME"),
        .command = command,
        .step_id = step_id,
        .launch_id = token,
        .tasks = 1,
        .umask = mask,
    };

    static const char *const stale[] = {ENV_SPOOL, ENV_NODE_SPOOL, ENV_LAUNCH, ENV_RANK_PID};
    for (size_t i = 0; i < LENGTH_OF(stale); i++)
        names_add(environment, xstrdup(stale[i]));
    struct error error;
    if (request->enabled && !(spool = prepare_step(request, manifest, environment, &error)))
        tell_user("not profiling: %s", error.text);
    if (spool)
        tell_enclosing_step();
    else
        prepare_unprofiled_step(environment);

    /* An srun in the command, mpirun's included, then adds its ranks to the same profile. */
    char *encoded = request_encode(request);
    names_add(environment, xformat(ENV_REQUEST "=%s", encoded));
    free(encoded);
    free(step_id);
    free(command);
    free(token);
    return spool;
}

static void finish(const char *spool, const struct child *child, const char *folder,
                   const char *job_id)
{
    char *exit = xformat("0:%d:%d:%lld\n", child->pid, child->wait_status,
                         (long long)clock_ns(CLOCK_MONOTONIC));
    struct names sealed = {0};
    ignore_write_signals();
    if (finish_node(spool, exit, &sealed)) {
        if (getenv("SLURM_JOB_ID"))
            stragglers_wait(SRUNS_OF_MPIRUN, job_id, ENV_SPOOL, spool);
        finish_job(folder, job_id, &sealed);
    }
    names_destroy(&sealed);
    free(exit);
}

static int profile_command(struct request *request, char **argv)
{
    const char *slurm_job = getenv("SLURM_JOB_ID");
    char *job_id = slurm_job ? xstrdup(slurm_job) : new_job_id();
    char *folder = request_folder(request, job_id);
    free(request->folder);
    request->folder = folder;
    warn_if_unwritable(request);

    struct names environment = {0};
    char *spool = prepare(request, job_id, slurm_job != NULL, argv, &environment);
    struct child child = child_run(argv, &environment);
    int status = WIFSIGNALED(child.wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(child.wait_status)
                                                : WEXITSTATUS(child.wait_status);
    if (child.exec_errno) {
        tell_user("cannot run %s: %s", argv[0], strerror(child.exec_errno));
        status = child.exec_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        if (spool)
            folder_remove(spool);
    } else if (spool) {
        finish(spool, &child, folder, job_id);
    }
    names_destroy(&environment);
    free(spool);
    free(job_id);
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

    bool inside_job = getenv("SLURM_JOB_ID") != NULL;
    struct request request;
    struct error error;
    int status = EXIT_WRONG_CALL;
    if (request_freeze(&request, spec, folder, getenv(ENV_REQUEST), inside_job, &error) < 0)
        tell_user("%s", error.text);
    else
        status = profile_command(&request, argv + optind);
    request_destroy(&request);
    return status;
}

const struct command run_command = {
    .name = "run",
    .arguments = "[--profile SPEC] [-o DIR] -- COMMAND...",
    .purpose = "profile a command or an mpirun, with no need of Slurm",
    .details =
        "Runs COMMAND, profiles it or the ranks that it launches on this machine, and returns\n"
        "its exit status.\n\n"
        "  --profile SPEC    features to add, or with a minus to remove, as in -regions\n"
        "  -o, --output DIR  the profile's folder (default: jobprof-run-<time>-<pid>)\n",
    .run = run,
};
