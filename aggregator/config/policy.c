#include "config/policy.h"

#include "config/features.h"
#include "config/output.h"
#include "config/values.h"
#include "job_run.h"
#include "journal/filters.h"
#include "protocol.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BUILT_IN_AUTOMATIC BUILT_IN ", when automatic"

static void start_from_built_ins(struct table *settings, bool automatic)
{
    for (const struct key *key = keys; key < keys + KEY_METADATA; key++)
        if (!automatic || key->automatic)
            settings_put(settings, "",
                         &(struct setting_row){key->name,
                                               automatic ? key->automatic : key->built_in,
                                               automatic ? BUILT_IN_AUTOMATIC : BUILT_IN});
}

/* Returns the value that a cap leaves. */
static char *capped(const struct key *key, const char *value, const char *cap)
{
    if (key->type != VALUE_FEATURES)
        return xstrdup(value_number(key, value) > value_number(key, cap) ? cap : value);
    struct feature_change change = {0};
    unsigned allowed = features_added(cap);
    features_parse(value, &change, &(struct error){{0}});
    change.removed |= change.added & ~allowed;
    change.added &= allowed;
    return feature_change_text(change);
}

static void apply_limit(struct table *settings, const struct setting_row *limit)
{
    bool is_cap = text_starts_with(limit->key, SITE_CAPS);
    const char *name = strchr(limit->key, '.') + 1;
    const char *old = is_cap ? settings_find(settings, name)->value : NULL;
    char *value = is_cap ? capped(key_named(name), old, limit->value) : xstrdup(limit->value);
    char *source = xformat("%s at %s", is_cap ? "capped" : "locked", limit->source);
    if (!is_cap || strcmp(value, old) != 0)
        settings_override(settings, "", &(struct setting_row){name, value, source});
    free(source);
    free(value);
}

static void apply_locks_and_caps(const struct site *site, struct table *settings)
{
    static const char *const order[] = {SITE_LOCKED, SITE_CAPS};
    for (size_t i = 0; i < LENGTH_OF(order); i++)
        FOR_EACH_ROW (const struct setting_row, row, &site->settings)
            if (text_starts_with(row->key, order[i]))
                apply_limit(settings, row);
}

static bool is_granted(const struct setting_row *wish, const struct table *settings)
{
    if (key_named(wish->key) != &keys[KEY_PROFILE])
        return strcmp(settings_find(settings, wish->key)->value, wish->value) == 0;
    struct feature_change change = {0};
    features_parse(wish->value, &change, &(struct error){{0}});
    unsigned granted = features_added(settings_text(settings, KEY_PROFILE));
    return !(change.added & ~granted) && !(change.removed & granted);
}

static void note_overruled(const struct table *wishes, struct decision *decision)
{
    FOR_EACH_ROW (const struct setting_row, wish, wishes) {
        const struct setting_row *row = settings_find(&decision->settings, wish->key);
        if (!is_granted(wish, &decision->settings))
            names_add(&decision->notes, xformat("the site sets %s to \"%s\" (%s)", row->key,
                                                row->value, row->source));
    }
}

/* The same for a job on every node, and spread evenly over consecutive ids. */
static double place_in_roll_out(const char *job_id)
{
    uint64_t bits = text_hash(job_id);
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (double)(bits >> 11) * 0x1p-53;
}

static char *refusal(const struct table *site, enum key_id key, const char *what, const char *value)
{
    const struct setting_row *rule = settings_find(site, keys[key].name);
    return xformat("%s \"%s\" is %s %s (%s)", what, value,
                   key < KEY_EXCLUDE_USERS ? "not in" : "in", rule->key, rule->source);
}

static char *check_name(const struct table *site, enum key_id include, enum key_id exclude,
                        const char *what, const char *name)
{
    if (name && !patterns_admit(settings_text(site, include), "", name, false))
        return refusal(site, include, what, name);
    if (name && patterns_match(settings_text(site, exclude), name, false))
        return refusal(site, exclude, what, name);
    return NULL;
}

static char *check_tasks(const struct table *site, int64_t tasks)
{
    char count[24];
    snprintf(count, sizeof count, "%" PRId64, tasks);
    if (tasks && !ranges_contain(settings_text(site, KEY_INCLUDE_TASKS), tasks))
        return refusal(site, KEY_INCLUDE_TASKS, "the task count", count);
    if (tasks && ranges_contain(settings_text(site, KEY_EXCLUDE_TASKS), tasks))
        return refusal(site, KEY_EXCLUDE_TASKS, "the task count", count);
    return NULL;
}

/* Returns why the site's rules leave a step out, or NULL. */
static char *check_rules(const struct table *site, const struct step_facts *facts)
{
    const struct {
        enum key_id include, exclude;
        const char *what, *name;
    } rules[] = {
        {KEY_INCLUDE_USERS, KEY_EXCLUDE_USERS, "the user", facts->user},
        {KEY_INCLUDE_ACCOUNTS, KEY_EXCLUDE_ACCOUNTS, "the account", facts->account},
        {KEY_INCLUDE_PARTITIONS, KEY_EXCLUDE_PARTITIONS, "the partition", facts->partition},
        {KEY_INCLUDE_EXECUTABLES, KEY_EXCLUDE_EXECUTABLES, "the program", facts->program},
    };
    char *reason = NULL;
    for (size_t i = 0; !reason && i < LENGTH_OF(rules); i++)
        reason = check_name(site, rules[i].include, rules[i].exclude, rules[i].what, rules[i].name);
    if (!reason)
        reason = check_tasks(site, facts->tasks);
    double fraction = settings_number(site, KEY_FRACTION);
    if (!reason && (facts->job_id ? place_in_roll_out(facts->job_id) >= fraction : fraction == 0))
        reason = xformat("the job is outside the %g%% that %s chooses", 100 * fraction,
                         keys[KEY_FRACTION].name);
    return reason;
}

/* Returns why a step is not profiled, or NULL if it is. */
static char *find_obstacle(const struct site *site, const struct step_facts *facts, bool asked,
                           bool declined)
{
    bool enabled = settings_flag(&site->settings, KEY_AUTOMATIC);
    if (site->is_off)
        return xformat("the site has turned jobprof off: %s" KILL_SWITCH_SUFFIX " exists",
                       site->path);
    if (facts->program && strcmp(facts->program, "jobprof") == 0)
        return xstrdup("jobprof's own steps are never profiled");
    if (asked)
        return NULL;
    if (declined && (!enabled || settings_flag(&site->settings, KEY_ALLOW_OPT_OUT)))
        return xstrdup("it asked for no profile");
    if (site->is_broken)
        return xstrdup("it did not ask, and the site's file is broken");
    if (!enabled)
        return xstrdup("it did not ask, and automatic profiling is not enabled");
    return check_rules(&site->settings, facts);
}

static void add_automatic_settings(const struct site *site, const struct step_facts *facts,
                                   struct table *settings)
{
    static const enum key_id later_rules[] = {
        KEY_AUTOMATIC,     KEY_MIN_SECONDS,   KEY_INCLUDE_EXECUTABLES, KEY_EXCLUDE_EXECUTABLES,
        KEY_INCLUDE_TASKS, KEY_EXCLUDE_TASKS, KEY_KEEP_ARGUMENTS};
    start_from_built_ins(settings, true);
    /* In the job's own folder, a profile that nobody asked for would be in its way. */
    if (!settings_find(&site->settings, SITE_DEFAULTS "output")) {
        char *output = output_private(facts);
        settings_put(settings, "",
                     &(struct setting_row){keys[KEY_OUTPUT].name, output, BUILT_IN_AUTOMATIC});
        free(output);
    }
    settings_overlay(settings, "", &site->settings, SITE_AUTOMATIC);
    for (size_t i = 0; i < LENGTH_OF(later_rules); i++) {
        const struct setting_row *row = settings_find(&site->settings, keys[later_rules[i]].name);
        if (row)
            settings_put(settings, "", row);
    }
}

void policy_decide(const struct site *site, const struct request *request,
                   const struct step_facts *facts, struct decision *decision)
{
    struct table wishes = NO_SETTINGS;
    request_apply(request, &wishes);
    bool declined = text_starts_with(settings_text(&wishes, KEY_PROFILE), "none");
    bool asked = request_submit_folder(request) && !declined;
    char *obstacle = find_obstacle(site, facts, asked, declined);
    *decision = (struct decision){
        .profiled = !obstacle,
        .automatic = !asked,
        .reason = obstacle ? obstacle
                  : asked  ? xstrdup("it asked for a profile")
                           : xstrdup("the site profiles such steps automatically"),
        .settings = NO_SETTINGS,
    };

    start_from_built_ins(&decision->settings, false);
    settings_overlay(&decision->settings, "", &site->settings, SITE_DEFAULTS);
    if (asked || (declined && obstacle))
        request_apply(request, &decision->settings);
    else
        add_automatic_settings(site, facts, &decision->settings);
    apply_locks_and_caps(site, &decision->settings);

    if (asked && site->is_broken)
        names_add(&decision->notes, xformat("ignoring the site's settings: %s", site->fault.text));
    if (asked)
        note_overruled(&wishes, decision);
    else if (declined && !obstacle)
        names_add(&decision->notes, xstrdup("this site does not let jobs opt out of profiling"));

    struct step_facts with_folder = *facts;
    if (request_submit_folder(request))
        with_folder.submit_folder = request_submit_folder(request);
    decision->folder = output_expand(settings_text(&decision->settings, KEY_OUTPUT), &with_folder);
    table_clear(&wishes);
}

void decision_destroy(struct decision *decision)
{
    free(decision->reason);
    free(decision->folder);
    table_clear(&decision->settings);
    names_destroy(&decision->notes);
}

bool policy_keeps_arguments(const struct table *settings)
{
    return !settings_flag(settings, KEY_AUTOMATIC) || settings_flag(settings, KEY_KEEP_ARGUMENTS);
}

bool policy_output_is_private(const struct table *settings)
{
    const struct setting_row *output = settings_find(settings, keys[KEY_OUTPUT].name);
    return output && strcmp(output->source, BUILT_IN_AUTOMATIC) == 0;
}

bool policy_admits_tasks(const struct table *settings, int64_t tasks)
{
    char *reason = check_tasks(settings, tasks);
    bool admits = !reason;
    free(reason);
    return admits;
}

bool policy_is_too_short(const struct table *settings, const char *run, int64_t unix_ms)
{
    struct job_run parsed;
    double least_s = settings_number(settings, KEY_MIN_SECONDS);
    return least_s > 0 && job_run_parse(run, &parsed) &&
           ((double)unix_ms - (double)parsed.start_unix_ms) / 1e3 < least_s;
}
