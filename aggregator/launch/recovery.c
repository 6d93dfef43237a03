#include "launch/recovery.h"

#include "journal/ticks.h"
#include "protocol.h"
#include "seal/seal.h"
#include "spool/held.h"
#include "spool/liveness.h"
#include "spool/spool.h"
#include "util/child.h"

#include <stdlib.h>
#include <unistd.h>

#define LONGEST_DELAY_S 1.0
/* A spool that was begun later would lose its traces to the deadline, so it waits for a later step.
 */
#define LATEST_START_NS (DEADLINE_SECONDS * INT64_C(1000000000) / 4)

static bool is_stale(const struct site *site, const char *path)
{
    return path_age_s(path) > settings_number(&site->settings, KEY_SPOOL_MAX_AGE);
}

/* Lists the spools in states from `least` to SPOOL_LEFT, and clears away scraps meanwhile. */
static struct names find_spools(const struct site *site, enum spool_state least)
{
    const char *parent = settings_text(&site->settings, KEY_SPOOL);
    struct names paths, found = {0};
    spool_list(parent, SPENT_PREFIX, &paths);
    for (size_t i = 0; i < paths.count; i++)
        folder_remove(paths.items[i]);
    names_destroy(&paths);

    held_give_up(parent, settings_number(&site->settings, KEY_SPOOL_MAX_AGE));
    bool a_step_runs = false;
    spool_list(parent, SPOOL_PREFIX, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        enum spool_state state = spool_state_of(paths.items[i]);
        a_step_runs |= state < SPOOL_LEFT;
        if (state == SPOOL_REMNANT && is_stale(site, paths.items[i]))
            folder_remove(paths.items[i]);
        else if (state != SPOOL_REMNANT && state >= least)
            names_add(&found, xstrdup(paths.items[i]));
    }
    names_destroy(&paths);

    /* A job may run for longer than any age, and needs its notes at its end. */
    spool_list(parent, NOTE_PREFIX, &paths);
    for (size_t i = 0; !a_step_runs && i < paths.count; i++)
        if (is_stale(site, paths.items[i]))
            unlink(paths.items[i]);
    names_destroy(&paths);
    return found;
}

static bool recover_one(const struct site *site, const char *spool)
{
    struct names sealed = {0};
    struct error error;
    spool_mark_left(spool);
    /* With the manifest gone, another process has just sealed it. */
    bool recovered = seal_spool(spool, false, &sealed, &error) == 0 || !manifest_exists(spool);
    for (size_t i = 0; recovered && i < sealed.count; i++)
        tell_user("recovered this node's ranks into %s", sealed.items[i]);
    if (!recovered && is_stale(site, spool)) {
        tell_user("%s; removing its journals, as they are older than %s", error.text,
                  settings_text(&site->settings, KEY_SPOOL_MAX_AGE));
        spool_discard(spool);
    } else if (!recovered) {
        tell_user("%s; the journals stay in %s", error.text, spool);
    }
    names_destroy(&sealed);
    return recovered;
}

struct recovery recover_spools(const struct site *site)
{
    struct names spools = find_spools(site, SPOOL_ENDING);
    struct recovery recovery = {.found = spools.count};
    for (size_t i = 0; i < spools.count; i++)
        recovery.failed += !recover_one(site, spools.items[i]);
    names_destroy(&spools);
    return recovery;
}

struct passing {
    const struct site *site;
    struct names spools;
};

static void recover_quietly(void *context)
{
    const struct passing *passing = context;
    tell_to(AUDIENCE_NOBODY);
    seal_set_deadline(DEADLINE_SECONDS);
    int64_t latest_ns = clock_ns(CLOCK_MONOTONIC) + LATEST_START_NS;
    for (size_t i = 0; i < passing->spools.count && clock_ns(CLOCK_MONOTONIC) < latest_ns; i++)
        recover_one(passing->site, passing->spools.items[i]);
}

size_t recover_in_passing(const struct site *site)
{
    struct passing passing = {site, find_spools(site, SPOOL_LEFT)};
    if (passing.spools.count)
        run_aside(recover_quietly, &passing, LONGEST_DELAY_S, DEADLINE_SECONDS);
    size_t waiting = 0;
    for (size_t i = 0; i < passing.spools.count; i++)
        waiting += manifest_exists(passing.spools.items[i]);
    names_destroy(&passing.spools);
    return waiting;
}
