/* `jobprof hook`: the plugin's work, done as the user. spank/protocol.h has the conventions. */
#include "cli/commands.h"
#include "config/slurm_files.h"
#include "job_run.h"
#include "journal/launchers.h"
#include "launch/allocation.h"
#include "launch/deadline.h"
#include "launch/endings.h"
#include "launch/job_index.h"
#include "launch/prepare.h"
#include "launch/stragglers.h"
#include "live/watcher.h"
#include "protocol.h"
#include "util/command_line.h"
#include "util/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct hook {
    char **arguments;
    char *own_cluster; /* stands in for a variable that the step lacks */
    struct site site;
    struct step_facts facts;
    struct request request;
    struct decision decision;
    struct ending ending;
    struct names entries;
};

/* Returns the value of the first `key=value`, or NULL. */
static const char *optional(void *hook, const char *key)
{
    for (char **argument = ((struct hook *)hook)->arguments; *argument; argument++)
        if (text_starts_with(*argument, key) && (*argument)[strlen(key)] == '=')
            return *argument + strlen(key) + 1;
    return strcmp(key, "SLURM_CLUSTER_NAME") == 0 ? ((struct hook *)hook)->own_cluster : NULL;
}

static const char *text(struct hook *hook, const char *key)
{
    const char *value = optional(hook, key);
    return value ? value : "";
}

static int64_t number(struct hook *hook, const char *key)
{
    return strtoll(text(hook, key), NULL, 10);
}

/* Without the variable, as under scrontab, the tasks inherit slurmstepd's, as this process has. */
static mode_t job_umask(struct hook *hook)
{
    const char *mask = optional(hook, "SLURM_UMASK");
    mode_t own = umask(0);
    umask(own);
    return mask ? (mode_t)strtol(mask, NULL, 8) & 0777 : own;
}

static void submit(struct hook *hook)
{
    struct error error;
    if (request_freeze(&hook->request, optional(hook, "spec"), optional(hook, "folder"),
                       optional(hook, ENV_REQUEST), number(hook, "inside_job"), &error) < 0) {
        tell_user("%s", error.text);
        return;
    }
    facts_add_user(&hook->facts);
    policy_decide(&hook->site, &hook->request, &hook->facts, &hook->decision);
    tell_of_decision(&hook->decision);
    names_add(&hook->entries, request_encode(&hook->request));
}

/* A spec here is that of Slurm's own option, which no command has heeded. */
static int read_request(struct hook *hook, struct error *error)
{
    const char *spec = optional(hook, "spec"), *request = optional(hook, ENV_REQUEST);
    if (!spec)
        return request_decode(&hook->request, request, error);
    if (hook->facts.submit_folder)
        setenv("SLURM_SUBMIT_DIR", hook->facts.submit_folder, 1);
    if (request_freeze(&hook->request, spec, NULL, request, true, error) < 0)
        return -1;
    char *encoded = request_encode(&hook->request);
    names_add(&hook->entries, xformat(ENV_REQUEST "=%s", encoded));
    free(encoded);
    return 0;
}

/* Returns whether the step is profiled. From here on, a user who did not ask hears nothing. */
static bool decide(struct hook *hook)
{
    struct error error;
    facts_add_user(&hook->facts);
    facts_add_job(&hook->facts, optional, hook);
    if (!hook->facts.submit_folder) /* as under scrontab and slurmrestd */
        hook->facts.submit_folder = hook->facts.job_home ? hook->facts.job_home : hook->facts.home;
    if (read_request(hook, &error) < 0) {
        tell_user("not profiling: %s", error.text);
        return false;
    }
    policy_decide(&hook->site, &hook->request, &hook->facts, &hook->decision);
    for (size_t i = 0; optional(hook, "spec") && i < hook->decision.notes.count; i++)
        tell_user("%s", hook->decision.notes.items[i]);
    tell_to(hook->decision.automatic ? AUDIENCE_LOG : AUDIENCE_USER);
    return hook->decision.profiled && hook->facts.job_id;
}

/* `words` gets those of the step's command, with a NUL after each. */
static void read_command(char words[COMMAND_BYTES], const char *text)
{
    strncpy(words, text ? text : "", COMMAND_BYTES - 1);
    words[COMMAND_BYTES - 1] = '\0';
    for (char *end = words; (end = strchr(end, WORD_END));)
        *end++ = '\0';
}

static void prepare(struct hook *hook)
{
    int64_t step = number(hook, "step");
    char words[COMMAND_BYTES];
    read_command(words, getenv(ENV_COMMAND));
    const char *program = basename(words);
    struct manifest manifest = {
        .node = optional(hook, "node"),
        .step_id = step == BATCH_STEP         ? "batch"
                   : step == INTERACTIVE_STEP ? "interactive"
                                              : text(hook, "step"),
        .is_srun = step < INTERACTIVE_STEP,
        .tasks = step < INTERACTIVE_STEP ? number(hook, "tasks") : 1,
        .run = optional(hook, ENV_RUN),
        .umask = job_umask(hook),
        .supervisor = number(hook, "supervisor"),
    };
    /* What these will start is not known yet. */
    enum role role = role_by_name(program);
    bool is_script = !manifest.is_srun || role == ROLE_MPIRUN || role == ROLE_RELAY;
    hook->facts.program = is_script ? NULL : program;
    hook->facts.tasks = is_script ? 0 : manifest.tasks;
    bool profiled = decide(hook);
    if (hook->site.is_broken && hook->decision.automatic)
        tell_user("not profiling automatically: %s", hook->site.fault.text);
    if (!profiled)
        return;

    char *token = manifest.is_srun ? xstrdup(text(hook, ENV_LAUNCH_TOKEN)) : random_token();
    char *launch_id = launch_id_of(token, hook->facts.job_id, manifest.step_id);
    manifest.launch_id = launch_id;
    manifest.job_id = hook->facts.job_id;
    manifest.job_name = hook->facts.job_name;
    if (step == BATCH_STEP)
        read_command(words, manifest.job_name);
    char *command = command_line_of_words(words, sizeof words,
                                          policy_keeps_arguments(&hook->decision.settings));
    manifest.command = command;
    manifest.program = text_starts_with(command, words) ? words : "";
    manifest.account = hook->facts.account;
    manifest.allocation =
        allocation_find(number(hook, "cpus"), text(hook, "cores"), number(hook, "memory_mib"));
    struct error error;
    char *spool =
        prepare_step(&hook->site, &hook->decision, manifest, is_script, &hook->entries, &error);
    if (!spool)
        tell_user("not profiling on %s: %s", text(hook, "node"), error.text);
    if (spool && hook->decision.automatic)
        names_add(&hook->entries, xstrdup(UNASKED_ENTRY));
    if (spool && watcher_is_wanted(&hook->decision.settings))
        names_add(&hook->entries, xstrdup(WATCH_ENTRY));
    if (spool && step == BATCH_STEP) {
        note_folder_for_end(&hook->ending, &hook->decision);
        resume_job(&hook->ending, &hook->decision);
    }
    free(spool);
    free(command);
    free(launch_id);
    free(token);
}

static void watch(struct hook *hook)
{
    watcher_run(text(hook, "spool"), optional(hook, ENV_NVML), optional(hook, ENV_POWERCAP));
}

static void seal(struct hook *hook)
{
    struct buffer exits;
    buffer_open(&exits);
    for (char **argument = hook->arguments; *argument; argument++)
        if (text_starts_with(*argument, "exit="))
            fprintf(exits.stream, "%s\n", *argument + strlen("exit="));
    hook->ending.is_unwatched = number(hook, "unwatched");
    end_tasks(&hook->ending, text(hook, "spool"), buffer_close(&exits), number(hook, "unasked"));
    free(exits.text);
}

/* No srun will see this step end. */
static void step_sent(struct hook *hook)
{
    if (decide(hook))
        note_folder_for_end(&hook->ending, &hook->decision);
}

static void step_end(struct hook *hook)
{
    bool inside_job = number(hook, "inside_job");
    hook->ending.job_goes_on = !number(hook, "made_job");
    if (decide(hook)) {
        const char *step = text(hook, "step");
        char *launch_id = launch_id_of(optional(hook, ENV_LAUNCH_TOKEN), hook->facts.job_id, step);
        end_step(&hook->ending, &hook->decision, step, launch_id, inside_job);
        free(launch_id);
    }
    if (number(hook, "made_job") && hook->facts.job_id)
        end_job(&hook->ending, NULL);
}

static void job_end(struct hook *hook)
{
    facts_add_job(&hook->facts, optional, hook);
    if (!hook->facts.job_id)
        return;
    /* Only an srun learns when the nodes have sealed, and SIGKILL may have taken it too. */
    hook->ending.may_be_early = number(hook, "killed") == SIGKILL;
    if (number(hook, "profiled") && hook->facts.cluster)
        stragglers_wait(number(hook, "killed") ? ALL_SRUNS : SRUNS_OF_MPIRUN, hook->facts.job_id,
                        "SLURM_CLUSTER_NAME", hook->facts.cluster);
    /* A profiled script has left a note, unless that was removed. */
    bool has_own = number(hook, "has_script") && decide(hook);
    end_job(&hook->ending, has_own ? &hook->decision : NULL);
}

/* `srun --jobid` from outside a job does not say which cluster that is on. */
static void find_cluster(struct hook *hook)
{
    if (!optional(hook, "SLURM_JOB_ID") || optional(hook, "SLURM_CLUSTER_NAME"))
        return;
    const char *slurm_conf = optional(hook, "SLURM_CONF");
    if (slurm_conf)
        setenv("SLURM_CONF", slurm_conf, 1);
    hook->own_cluster = slurm_own_cluster();
}

static int run(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(struct hook *hook);
    } phases[] = {{"submit", submit},  {"prepare", prepare},     {"watch", watch},
                  {"seal", seal},      {"step-sent", step_sent}, {"step-end", step_end},
                  {"job-end", job_end}};
    size_t phase = 0;
    while (argc > 1 && phase < LENGTH_OF(phases) && strcmp(argv[1], phases[phase].name) != 0)
        phase++;
    if (argc < 2 || phase == LENGTH_OF(phases))
        return wrong_call(NULL, "`jobprof hook` is for the Slurm plugin");

    ignore_write_signals();
    struct hook hook = {.arguments = argv + 2};
    deadline_set((double)number(&hook, "deadline"));
    find_cluster(&hook);
    job_index_use_variables(optional, &hook);
    /* Watching and sealing need nothing but the spool, whatever has become of the site's file. */
    site_load(&hook.site, optional(&hook, "spool") ? NULL : optional(&hook, "site"));
    hook.ending = (struct ending){&hook.site, &hook.facts, optional(&hook, ENV_RUN),
                                  optional(&hook, "ended") ? number(&hook, "ended") : now_unix_ms(),
                                  (unsigned)number(&hook, "deadline")};
    phases[phase].run(&hook);
    putchar('\0');
    for (size_t i = 0; i < hook.entries.count; i++)
        printf("%s%c", hook.entries.items[i], '\0');
    names_destroy(&hook.entries);
    decision_destroy(&hook.decision);
    request_destroy(&hook.request);
    site_destroy(&hook.site);
    free(hook.own_cluster);
    return EXIT_SUCCESS;
}

const struct command hook_command = {.name = "hook", .run = run};
