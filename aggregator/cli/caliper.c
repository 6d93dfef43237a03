/* `jobprof caliper`: the work of libjobprof-caliper, which may be of another release.
 *
 *   start features=MASK [rate=HZ]   makes a spool for the parent, and lists its variables, each
 *                                   with a NUL
 *   flush KEY=VALUE...              see caliper/flush.h */
#include "caliper/flush.h"
#include "caliper/options.h"
#include "cli/commands.h"
#include "config/features.h"
#include "journal/environment.h"
#include "launch/allocation.h"
#include "launch/prepare.h"
#include "launch/world.h"
#include "util/text.h"
#include "variables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void list_variables(const struct names *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        char *name = xstrndup(changes->items[i], strcspn(changes->items[i], "+-?="));
        if (strcmp(name, "LD_PRELOAD") != 0 && strcmp(name, "ASAN_OPTIONS") != 0) {
            variables_change(&own_variables, changes->items[i]);
            if (getenv(name))
                printf("%s=%s%c", name, getenv(name), '\0');
        }
        free(name);
    }
}

/* If the ranks of a launch are killed, they are recovered into one folder and one step. */
static int make_spool(const struct site *site, const struct decision *decision,
                      const struct step_facts *facts, const char *world, struct error *error)
{
    char *token = random_token(), *command = process_command(getppid());
    mode_t mask = umask(0);
    umask(mask);
    struct manifest manifest = {
        .job_id = facts->job_id,
        .job_name = facts->job_name,
        .node = getenv("SLURMD_NODENAME"),
        .command = command,
        .program = "",
        .allocation = allocation_find(0, "", 0),
        .step_id = "",
        .launch_id = token,
        .tasks = 1,
        .umask = mask,
        .supervisor = getppid(),
    };
    struct names changes = {0};
    char *spool = prepare_step(site, decision, manifest, false, &changes, error);
    if (spool && world)
        names_add(&changes, xformat(ENV_LAUNCH "=%s", world));
    list_variables(&changes);
    int result = spool ? 0 : -1;
    names_destroy(&changes);
    free(spool);
    free(command);
    free(token);
    return result;
}

static int start(char *const *words, struct error *error)
{
    unsigned features = (unsigned)flush_number(&(struct flush){words}, "features", 0);
    char *world = world_id(),
         *spec = feature_change_text((struct feature_change){
             .added = features, .removed = (FEATURE_GPU | FEATURE_IO) & ~features});
    char *job_id = world ? xformat("run-%.8s", world) : job_id_of_own_run();
    struct step_facts facts = {.job_id = job_id, .job_name = "caliper"};
    struct site site;
    struct request request;
    struct decision decision = {0};
    facts_add_user(&facts);
    site_find(&site, NULL);
    int result = request_freeze(&request, spec, NULL, NULL, false, error);
    const char *rate = flush_text(&(struct flush){words}, "rate", NULL);
    struct error cause;
    if (result == 0 && rate && request_set(&request, KEY_SAMPLE_RATE, rate, &cause) < 0)
        tell_user("sample.frequency: %s; sampling at the usual rate", cause.text);
    if (result == 0) {
        policy_decide(&site, &request, &facts, &decision);
        for (size_t i = 0; i < decision.notes.count; i++)
            tell_user("%s", decision.notes.items[i]);
        result = decision.profiled ? make_spool(&site, &decision, &facts, world, error)
                                   : fail(error, "%s", decision.reason);
    }
    decision_destroy(&decision);
    request_destroy(&request);
    site_destroy(&site);
    free(job_id);
    free(spec);
    free(world);
    return result;
}

static int run(int argc, char **argv)
{
    bool is_start = argc > 1 && strcmp(argv[1], "start") == 0;
    if (!is_start && (argc < 2 || strcmp(argv[1], "flush") != 0))
        return wrong_call(NULL, "`jobprof caliper` is for libjobprof-caliper");
    ignore_write_signals();
    struct error error;
    if ((is_start ? start : flush_run)(argv + 2, &error) == 0)
        return EXIT_SUCCESS;
    tell_user("%s: %s",
              flush_text(&(struct flush){argv + 2}, "config", "Caliper's configs cannot record"),
              error.text);
    return EXIT_FAILURE;
}

const struct command caliper_command = {.name = "caliper", .run = run};
