/* `jobprof hook`: the plugin's work, done as the user. spank/protocol.h has the conventions. */
#include "cli/commands.h"
#include "journal/launchers.h"
#include "launch/allocation.h"
#include "launch/deadline.h"
#include "launch/finish.h"
#include "launch/job_index.h"
#include "launch/prepare.h"
#include "launch/stragglers.h"
#include "live/watcher.h"
#include "protocol.h"
#include "spool/spool.h"
#include "store/folder.h"
#include "util/aside.h"
#include "util/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct hook {
    char **arguments;
    struct site site;
    struct step_facts facts;
    struct request request;
    struct decision decision;
    const struct job_note *note; /* the one being dealt with */
    struct names entries;
};

/* Returns the value of the first `key=value`, or NULL. */
static const char *optional(void *hook, const char *key)
{
    for (char **argument = ((struct hook *)hook)->arguments; *argument; argument++)
        if (text_starts_with(*argument, key) && (*argument)[strlen(key)] == '=')
            return *argument + strlen(key) + 1;
    return NULL;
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

static mode_t job_umask(struct hook *hook)
{
    const char *mask = optional(hook, "SLURM_UMASK");
    return mask ? (mode_t)strtol(mask, NULL, 8) & 0777 : 022;
}

static const char *spool_parent(const struct hook *hook)
{
    return settings_text(&hook->site.settings, KEY_SPOOL);
}

static void note_folder(struct hook *hook)
{
    spool_note_job_folder(spool_parent(hook), hook->facts.cluster, hook->facts.job_id,
                          (struct job_note){hook->decision.folder, hook->decision.automatic});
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

/* Returns whether the step is profiled. From here on, a user who did not ask hears nothing. */
static bool decide(struct hook *hook)
{
    struct error error;
    if (request_decode(&hook->request, optional(hook, ENV_REQUEST), &error) < 0) {
        tell_user("not profiling: %s", error.text);
        return false;
    }
    facts_add_user(&hook->facts);
    facts_add_job(&hook->facts, optional, hook);
    policy_decide(&hook->site, &hook->request, &hook->facts, &hook->decision);
    tell_to(hook->decision.automatic ? AUDIENCE_LOG : AUDIENCE_USER);
    return hook->decision.profiled && hook->facts.job_id;
}

static void prepare(struct hook *hook)
{
    int64_t step = number(hook, "step");
    const char *program = basename(text(hook, "program"));
    struct manifest manifest = {
        .node = optional(hook, "node"),
        .step_id = step == BATCH_STEP         ? "batch"
                   : step == INTERACTIVE_STEP ? "interactive"
                                              : text(hook, "step"),
        .is_srun = step < INTERACTIVE_STEP,
        .tasks = step < INTERACTIVE_STEP ? number(hook, "tasks") : 1,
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
    manifest.command = step == BATCH_STEP ? manifest.job_name : text(hook, "command");
    manifest.program = step == BATCH_STEP ? manifest.job_name : text(hook, "program");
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
    if (spool && step == BATCH_STEP)
        note_folder(hook);
    free(spool);
    free(launch_id);
    free(token);
}

static void watch(struct hook *hook)
{
    watcher_run(text(hook, "spool"), optional(hook, ENV_NVML), optional(hook, ENV_POWERCAP));
}

/* Runs work on the profile's file system. If that stalls, a job that never asked must not wait for
 * it at each of its steps, so the stall is noted just before the plugin would give up. */
static void write_out(struct hook *hook, const char *parent, bool automatic, void (*work)(void *))
{
    unsigned deadline_s = (unsigned)number(hook, "deadline");
    tell_to(automatic ? AUDIENCE_LOG : AUDIENCE_USER);
    if (!automatic) {
        work(hook);
    } else if (!run_aside(work, hook, 0.9 * deadline_s, deadline_s)) {
        spool_note_stall(parent);
        tell_user("gave up on saving a profile after %u s; " WHO_FINISHES, deadline_s);
    }
}

static void seal_node(void *context)
{
    struct hook *hook = context;
    struct buffer exits;
    buffer_open(&exits);
    for (char **argument = hook->arguments; *argument; argument++)
        if (text_starts_with(*argument, "exit="))
            fprintf(exits.stream, "%s\n", *argument + strlen("exit="));
    struct names sealed = {0};
    finish_node(text(hook, "spool"), buffer_close(&exits), &sealed);
    names_destroy(&sealed);
    free(exits.text);
}

static void seal(struct hook *hook)
{
    char *parent = spool_parent_of(text(hook, "spool"));
    write_out(hook, parent, number(hook, "unasked"), seal_node);
    free(parent);
}

static void merge_if_not_stalled(struct hook *hook, bool automatic, void (*work)(void *))
{
    if (!automatic || !spool_stalled_lately(spool_parent(hook)))
        write_out(hook, spool_parent(hook), automatic, work);
}

/* Such a step or job, if nobody asked about it, does not touch the profile's file system at all. */
static bool was_too_short(struct hook *hook)
{
    return (double)number(hook, "ms") / 1e3 <
           settings_number(&hook->site.settings, KEY_MIN_SECONDS);
}

static void gather_noted_folder(void *context)
{
    struct hook *hook = context;
    const struct job_note *note = hook->note;
    /* Only an srun learns when the nodes have sealed, and SIGKILL may have taken it too. */
    bool may_be_early = number(hook, "killed") == SIGKILL;
    finish_job(note->folder, hook->facts.job_id, &(struct names){0},
               !note->automatic && !may_be_early);
    if (may_be_early && !note->automatic)
        tell_user("after SIGKILL, nodes may still be saving ranks; `jobprof report %s` adds them",
                  note->folder);
}

/* Gathers the folders in which the job's sruns on this node have put steps. */
static void finish_noted_folders(struct hook *hook)
{
    struct table notes =
        spool_take_job_notes(spool_parent(hook), hook->facts.cluster, hook->facts.job_id);
    FOR_EACH_ROW (const struct job_note, note, &notes) {
        hook->note = note;
        if (!note->automatic || !was_too_short(hook))
            merge_if_not_stalled(hook, note->automatic, gather_noted_folder);
    }
    table_clear(&notes);
}

static void merge_own_step(void *context)
{
    struct hook *hook = context;
    const char *folder = hook->decision.folder, *step = text(hook, "step");
    char *launch_id = launch_id_of(optional(hook, ENV_LAUNCH_TOKEN), hook->facts.job_id, step);
    /* It has no folder if its tasks were only mpirun's daemons. */
    char *step_id = step_folder_find(folder, step, launch_id);
    struct names own = {0};
    if (step_id)
        names_add(&own, step_folder_path(folder, step_id));
    if (!number(hook, "inside_job"))
        finish_job(folder, hook->facts.job_id, &own, !hook->decision.automatic);
    else if (own.count)
        finish_step(folder, hook->facts.job_id, own.items[0]);
    names_destroy(&own);
    free(step_id);
    free(launch_id);
}

static void step_end(struct hook *hook)
{
    bool inside_job = number(hook, "inside_job");
    if (decide(hook) && !(hook->decision.automatic && was_too_short(hook))) {
        if (inside_job)
            note_folder(hook);
        merge_if_not_stalled(hook, hook->decision.automatic, merge_own_step);
    }
    if (!inside_job && hook->facts.job_id)
        finish_noted_folders(hook);
}

static void job_end(struct hook *hook)
{
    facts_add_job(&hook->facts, optional, hook);
    if (!hook->facts.job_id)
        return;
    umask(job_umask(hook));
    if (number(hook, "profiled") && hook->facts.cluster)
        stragglers_wait(number(hook, "killed") ? ALL_SRUNS : SRUNS_OF_MPIRUN, hook->facts.job_id,
                        "SLURM_CLUSTER_NAME", hook->facts.cluster);
    finish_noted_folders(hook);
}

static int run(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(struct hook *hook);
    } phases[] = {{"submit", submit}, {"prepare", prepare},   {"watch", watch},
                  {"seal", seal},     {"step-end", step_end}, {"job-end", job_end}};
    size_t phase = 0;
    while (argc > 1 && phase < LENGTH_OF(phases) && strcmp(argv[1], phases[phase].name) != 0)
        phase++;
    if (argc < 2 || phase == LENGTH_OF(phases))
        return wrong_call(NULL, "`jobprof hook` is for the Slurm plugin");

    ignore_write_signals();
    struct hook hook = {.arguments = argv + 2};
    deadline_set((double)number(&hook, "deadline"));
    job_index_use_variables(optional, &hook);
    /* Watching and sealing need nothing but the spool, whatever has become of the site's file. */
    site_load(&hook.site, optional(&hook, "spool") ? NULL : optional(&hook, "site"));
    phases[phase].run(&hook);
    putchar('\0');
    for (size_t i = 0; i < hook.entries.count; i++)
        printf("%s%c", hook.entries.items[i], '\0');
    names_destroy(&hook.entries);
    decision_destroy(&hook.decision);
    request_destroy(&hook.request);
    site_destroy(&hook.site);
    return EXIT_SUCCESS;
}

const struct command hook_command = {.name = "hook", .run = run};
