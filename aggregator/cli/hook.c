/* `jobprof hook`: the plugin's work, done as the user. spank/protocol.h has the conventions. */
#include "cli/commands.h"
#include "launch/finish.h"
#include "launch/prepare.h"
#include "launch/spool.h"
#include "launch/stragglers.h"
#include "protocol.h"
#include "store/folder.h"
#include "util/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Returns the value of the first `key=value`, or NULL. */
static const char *optional(char **arguments, const char *key)
{
    for (; *arguments; arguments++)
        if (text_starts_with(*arguments, key) && (*arguments)[strlen(key)] == '=')
            return *arguments + strlen(key) + 1;
    return NULL;
}

static const char *text(char **arguments, const char *key)
{
    const char *value = optional(arguments, key);
    return value ? value : "";
}

static int64_t number(char **arguments, const char *key)
{
    return strtoll(text(arguments, key), NULL, 10);
}

static void submit(char **arguments, struct names *entries)
{
    struct request request;
    struct error error;
    if (request_freeze(&request, optional(arguments, "spec"), optional(arguments, "folder"),
                       optional(arguments, "request"), number(arguments, "inside_job"),
                       &error) < 0) {
        tell_user("%s", error.text);
    } else {
        warn_if_unwritable(&request);
        names_add(entries, request_encode(&request));
    }
    request_destroy(&request);
}

static void prepare_profiled(const struct request *request, char **arguments, struct names *entries)
{
    int64_t step = number(arguments, "step");
    const char *mask = optional(arguments, "umask");
    struct manifest manifest = {
        .job_id = text(arguments, "job"),
        .job_name = text(arguments, "job_name"),
        .node = optional(arguments, "node"),
        .command = text(arguments, step == BATCH_STEP ? "job_name" : "command"),
        .step_id = step == BATCH_STEP         ? "batch"
                   : step == INTERACTIVE_STEP ? "interactive"
                                              : text(arguments, "step"),
        .is_srun = step < INTERACTIVE_STEP,
        .umask = mask ? strtol(mask, NULL, 8) : 022,
    };
    manifest.tasks = manifest.is_srun ? number(arguments, "tasks") : 1;
    char *launch_id =
        launch_id_of(request, manifest.job_id, manifest.step_id, optional(arguments, "restart"));
    manifest.launch_id = launch_id;

    struct error error;
    char *spool = prepare_step(request, manifest, entries, &error);
    if (!spool)
        tell_user("not profiling on %s: %s", text(arguments, "node"), error.text);
    if (spool && step == BATCH_STEP) {
        char *folder = request_folder(request, manifest.job_id);
        spool_note_job_folder(text(arguments, "cluster"), manifest.job_id, folder);
        free(folder);
    }
    free(spool);
    free(launch_id);
}

static void prepare(char **arguments, struct names *entries)
{
    bool is_jobprof = strcmp(basename(text(arguments, "program")), "jobprof") == 0;
    struct request request;
    struct error error;
    if (request_decode(&request, text(arguments, "request"), &error) < 0)
        tell_user("not profiling: %s", error.text);
    else if (request.enabled && !is_jobprof)
        prepare_profiled(&request, arguments, entries);
    if (!entries->count)
        prepare_unprofiled_step(entries);
    request_destroy(&request);
}

static void seal(char **arguments, struct names *entries)
{
    (void)entries;
    struct buffer exits;
    buffer_open(&exits);
    for (char **argument = arguments; *argument; argument++)
        if (text_starts_with(*argument, "exit="))
            fprintf(exits.stream, "%s\n", *argument + strlen("exit="));
    struct names sealed = {0};
    finish_node(text(arguments, "spool"), buffer_close(&exits), &sealed);
    names_destroy(&sealed);
    free(exits.text);
}

/* Those in which sruns inside the job, on this node, have put steps. */
static void finish_noted_folders(char **arguments)
{
    struct names folders;
    spool_take_job_folders(text(arguments, "cluster"), text(arguments, "job"), &folders);
    for (size_t i = 0; i < folders.count; i++)
        finish_job(folders.items[i], text(arguments, "job"), &(struct names){0});
    names_destroy(&folders);
}

static void end_profiled_step(const struct request *request, char **arguments)
{
    const char *job_id = text(arguments, "job"), *step = text(arguments, "step");
    char *folder = request_folder(request, job_id);
    char *launch_id = launch_id_of(request, job_id, step, optional(arguments, "restart"));
    /* It has no folder if its tasks were only mpirun's daemons. */
    char *step_id = step_folder_find(folder, step, launch_id);
    struct names own = {0};
    if (step_id)
        names_add(&own, step_folder_path(folder, step_id));
    if (!number(arguments, "inside_job")) {
        finish_job(folder, job_id, &own);
        finish_noted_folders(arguments);
    } else {
        spool_note_job_folder(text(arguments, "cluster"), job_id, folder);
        if (own.count)
            finish_step(folder, own.items[0]);
    }
    names_destroy(&own);
    free(step_id);
    free(launch_id);
    free(folder);
}

static void step_end(char **arguments, struct names *entries)
{
    (void)entries;
    struct request request;
    struct error error;
    if (request_decode(&request, text(arguments, "request"), &error) == 0 && request.enabled)
        end_profiled_step(&request, arguments);
    request_destroy(&request);
}

static void job_end(char **arguments, struct names *entries)
{
    (void)entries;
    if (optional(arguments, "request"))
        stragglers_wait(number(arguments, "killed") ? ALL_SRUNS : SRUNS_OF_MPIRUN,
                        text(arguments, "job"), ENV_REQUEST, text(arguments, "request"));
    finish_noted_folders(arguments);
}

static int run(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments, struct names *entries);
    } phases[] = {{"submit", submit},
                  {"prepare", prepare},
                  {"seal", seal},
                  {"step-end", step_end},
                  {"job-end", job_end}};
    size_t phase = 0;
    while (argc > 1 && phase < LENGTH_OF(phases) && strcmp(argv[1], phases[phase].name) != 0)
        phase++;
    if (argc < 2 || phase == LENGTH_OF(phases))
        return wrong_call(NULL, "`jobprof hook` is for the Slurm plugin");

    ignore_write_signals();
    signal(SIGTERM, SIG_IGN); /* the job is being ended, which is when its profile matters most */
    struct names entries = {0};
    phases[phase].run(argv + 2, &entries);
    putchar('\0');
    for (size_t i = 0; i < entries.count; i++)
        printf("%s%c", entries.items[i], '\0');
    names_destroy(&entries);
    return EXIT_SUCCESS;
}

const struct command hook_command = {.name = "hook", .run = run};
