/* Says why a command would or would not be profiled, by the code that decides it on a node. */
#include "doctor/checkup.h"

#include "arguments.h"
#include "config/features.h"
#include "config/policy.h"
#include "config/slurm_files.h"
#include "journal/launchers.h"
#include "journal/loadable.h"
#include "launch/prepare.h"
#include "protocol.h"
#include "util/user.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

struct call {
    int argc;
    char **argv; /* with srun or its like in front */
    bool is_srun;
};

static const char *option(const struct call *call, char letter, const char *name)
{
    return arguments_value(call->argc, call->argv, call->is_srun, letter, name);
}

static const char *program_of(const struct call *call)
{
    return call->argv[arguments_command(call->argc, call->argv, call->is_srun)];
}

static int64_t count(const char *text, int64_t otherwise)
{
    long value = text ? strtol(text, NULL, 10) : 0;
    return value > 0 && value <= MOST_RANKS ? value : otherwise;
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* Over all components of a heterogeneous step. */
static int64_t count_tasks(const struct call *call)
{
    int64_t spread =
        count(option(call, 'N', "nodes"), 1) * count(option(call, 0, "ntasks-per-node"), 1);
    int64_t tasks = count(either(option(call, 'n', "ntasks"), getenv("SLURM_NTASKS")), spread);
    for (int i = arguments_command(call->argc, call->argv, true); i < call->argc; i++)
        if (strcmp(call->argv[i], ":") == 0)
            return tasks + count_tasks(&(struct call){call->argc - i, call->argv + i, true});
    return tasks;
}

static void read_facts(const struct call *call, struct step_facts *facts)
{
    facts->account = either(option(call, 'A', "account"),
                            either(getenv("SLURM_JOB_ACCOUNT"),
                                   getenv(call->is_srun ? "SLURM_ACCOUNT" : "SBATCH_ACCOUNT")));
    facts->partition =
        either(option(call, 'p', "partition"),
               either(getenv("SLURM_JOB_PARTITION"),
                      getenv(call->is_srun ? "SLURM_PARTITION" : "SBATCH_PARTITION")));
    facts->job_name = option(call, 'J', "job-name");
    const char *program = program_of(call);
    enum role role = program ? role_by_name(basename(program)) : ROLE_RELAY;
    if (!call->is_srun || role == ROLE_MPIRUN || role == ROLE_RELAY)
        return;
    facts->program = basename(program);
    facts->tasks = count_tasks(call);
}

static void note_open_rules(struct checkup *checkup, const struct table *site,
                            const struct step_facts *facts)
{
    if (!facts->account &&
        (*settings_text(site, KEY_INCLUDE_ACCOUNTS) || *settings_text(site, KEY_EXCLUDE_ACCOUNTS)))
        checkup_say(checkup, GRADE_NOTE, "that also depends on its account; name one with -A");
    if (!facts->partition && (*settings_text(site, KEY_INCLUDE_PARTITIONS) ||
                              *settings_text(site, KEY_EXCLUDE_PARTITIONS)))
        checkup_say(checkup, GRADE_NOTE, "that also depends on its partition; name one with -p");
    if (!facts->program)
        checkup_say(checkup, GRADE_NOTE,
                    "rules on programs and task counts apply to each launch that it makes");
    double fraction = settings_number(site, KEY_FRACTION);
    if (!facts->job_id && fraction < 1)
        checkup_say(checkup, GRADE_NOTE, "only %g%% of such jobs are; try one with --job-id",
                    100 * fraction);
    if (settings_number(site, KEY_MIN_SECONDS) > 0)
        checkup_say(checkup, GRADE_NOTE, "a job shorter than %s leaves no file",
                    settings_text(site, KEY_MIN_SECONDS));
}

static void describe(struct checkup *checkup, const struct site *site,
                     const struct step_facts *facts, const struct decision *decision)
{
    checkup_say(checkup, GRADE_NOTE, "the command would %sbe profiled: %s",
                decision->profiled ? "" : "not ", decision->reason);
    for (size_t i = 0; i < decision->notes.count; i++)
        checkup_say(checkup, GRADE_NOTE, "%s", decision->notes.items[i]);
    if (!decision->profiled)
        return;
    if (decision->automatic)
        note_open_rules(checkup, &site->settings, facts);
    char *features = features_text(settings_features(&decision->settings));
    checkup_say(checkup, GRADE_NOTE, "it would record %s into %s",
                *features ? features : "resources", decision->folder);
    free(features);

    struct error error;
    if (strcmp(user_name(), facts->user) == 0 && check_output(decision->folder, &error) < 0)
        checkup_say(checkup, GRADE_PROBLEM, "%s", error.text);
}

static void explain(struct checkup *checkup, const struct site *site, struct step_facts facts,
                    bool rewrite, const struct call *call)
{
    const char *spec = arguments_scan(call->argc, call->argv, call->is_srun, rewrite);
    const char *folder = option(call, 0, "jobprof-dir"), *inherited = getenv(ENV_REQUEST);
    if (!spec && !inherited && getenv("SLURM_PROFILE"))
        spec = arguments_spec_of_slurm_value(getenv("SLURM_PROFILE"));
    read_facts(call, &facts);
    char *cluster = slurm_own_cluster();
    facts.cluster = cluster;
    if (strcmp(user_name(), facts.user) != 0) {
        const struct passwd *account = getpwnam(facts.user);
        facts.home = facts.job_home = account ? account->pw_dir : NULL;
    }
    struct request request = {NO_SETTINGS};
    struct error error;
    if ((spec || folder || inherited) &&
        request_freeze(&request, spec, folder, inherited, call->is_srun && getenv("SLURM_JOB_ID"),
                       &error) < 0) {
        checkup_say(checkup, GRADE_PROBLEM, "the command would be refused: %s", error.text);
    } else {
        struct decision decision;
        policy_decide(site, &request, &facts, &decision);
        describe(checkup, site, &facts, &decision);
        if (decision.profiled && facts.program &&
            loadable_program(program_of(call), getenv("PATH")) >= LOADABLE_IGNORED)
            checkup_say(
                checkup, GRADE_WARNING,
                "%s is static, setuid, 32-bit or linked to musl, so only its run time is recorded",
                facts.program);
        decision_destroy(&decision);
    }
    request_destroy(&request);
    free(cluster);
}

void explain_command(struct checkup *checkup, const struct site *site, struct step_facts facts,
                     bool rewrite, int argc, char **argv)
{
    const char *name = basename(argv[0]);
    if (argc > 1 && strcmp(name, "jobprof") == 0 && strcmp(argv[1], "run") == 0) {
        checkup_say(
            checkup, GRADE_NOTE,
            "`jobprof run` asks for a profile; `jobprof config show SPEC` has its settings");
        return;
    }
    bool allocates = strcmp(name, "sbatch") == 0 || strcmp(name, "salloc") == 0;
    bool is_bare = !allocates && strcmp(name, "srun") != 0;
    struct call call = {argc + is_bare, xcalloc((size_t)argc + 2, sizeof *argv), !allocates};
    call.argv[0] = "srun";
    memcpy(call.argv + is_bare, argv, (size_t)argc * sizeof *argv);
    explain(checkup, site, facts, rewrite, &call);
    if (strcmp(name, "sbatch") == 0)
        checkup_say(checkup, GRADE_NOTE,
                    "#SBATCH lines are not read; put their options on the command");
    free(call.argv);
}
