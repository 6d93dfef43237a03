#include "seal/seal.h"

#include "config/policy.h"
#include "config/settings.h"
#include "journal/ticks.h"
#include "seal/checkpoint.h"
#include "seal/open_spool.h"
#include "spool/held.h"
#include "spool/liveness.h"
#include "spool/spool.h"
#include "store/folder.h"

#include <stdlib.h>
#include <string.h>

/* The rest is for the last rank in hand, and for closing files. */
#define NAMES_SHARE_OF_DEADLINE 0.45
#define ROOFS_SHARE_OF_DEADLINE 0.5 /* for beginning to measure them */
#define TRACES_SHARE_OF_DEADLINE 0.75
#define SAMPLES_SHARE_OF_DEADLINE 0.8

void seal_set_deadline(double seconds)
{
    if (seconds <= 0)
        return;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    seal_deadlines =
        (struct seal_deadlines){now_ns + (int64_t)(seconds * NAMES_SHARE_OF_DEADLINE * 1e9),
                                now_ns + (int64_t)(seconds * ROOFS_SHARE_OF_DEADLINE * 1e9),
                                now_ns + (int64_t)(seconds * TRACES_SHARE_OF_DEADLINE * 1e9),
                                now_ns + (int64_t)(seconds * SAMPLES_SHARE_OF_DEADLINE * 1e9)};
}

static bool has_time_for_traces(void)
{
    return clock_ns(CLOCK_MONOTONIC) < seal_deadlines.traces_ns;
}

static bool has_trace(const struct roster_entry *entry, const struct roster_entry *end)
{
    while (entry < end && !entry->is_traced)
        entry++;
    return entry < end;
}

static int write_ranks(const struct open_launch *part, const char *step_folder, struct error *error)
{
    const struct open_spool *spool = part->spool;
    bool by_node =
        (double)part->launch.ranks > settings_number(&spool->settings, KEY_RANK_FILE_LIMIT);
    struct bundle *bundle = bundle_create(step_folder, spool->manifest.node);
    int result = 0;
    for (const struct roster_entry *first = part->entries, *end = first;
         result == 0 && first < part->end && manifest_exists(spool->path); first = end) {
        while (end < part->end && (by_node || end->rank == first->rank))
            end++;
        char *name = rank_file_name(first->rank, by_node ? spool->manifest.node : NULL);
        char *path = xformat("%s/%s", step_folder, name);
        bool is_traced = has_trace(first, end);
        /* A file from an earlier sealing may have its trace already. One that is still to get its
         * trace would not match a bundle for long. */
        if (part->clock ? is_traced && has_time_for_traces()
                        : !is_traced || !file_exists(step_folder, name))
            result = open_launch_write_file(
                part, first, end, path, by_node ? FILE_NODE : FILE_RANK,
                by_node || is_traced || part->lacked_room ? NULL : bundle, error);
        free(path);
        free(name);
    }
    bundle_finish(bundle);
    return result;
}

static void read_clock(const struct open_launch *part, struct trace_clock *clock)
{
    const char *spool = part->spool->path;
    trace_clock_init(clock);
    for (const struct roster_entry *entry = part->entries; entry < part->end; entry++) {
        struct journal_header header;
        struct spooled_trace trace;
        if (!entry->is_traced || !journal_read_header(spool, entry->journal, &header))
            continue;
        if (spooled_open(&trace, spool, &header))
            trace_clock_add_process(clock, &header, &trace);
        spooled_close(&trace);
    }
    struct manifest here;
    liveness_describe_place(&here);
    trace_clock_settle(clock, journal_rough_ticks_per_s(),
                       strcmp(part->spool->manifest.boot_id, here.boot_id) == 0);
}

static int write_with_traces(struct open_launch part, struct names *sealed, struct error *error)
{
    struct trace_clock clock;
    struct event_array held = {0};
    read_clock(&part, &clock);
    part.clock = &clock;
    part.held = &held;
    int result = open_launch_write(&part, write_ranks, sealed, error);
    trace_clock_destroy(&clock);
    free(held.events);
    return result;
}

static void add_traces(const struct open_spool *spool)
{
    struct names sealed = {0};
    struct error error;
    for (struct open_launch part = {spool}; open_launch_next(&part);)
        if (has_trace(part.entries, part.end) && has_time_for_traces() &&
            write_with_traces(part, &sealed, &error) < 0)
            tell_user("%s; the profile is saved, but lacks traces", error.text);
    names_destroy(&sealed);
}

int seal_spool(const char *path, bool has_cores, struct names *sealed, struct error *error)
{
    struct open_spool spool;
    int result = open_spool_read(&spool, path, has_cores ? FOR_STEPS_END : FOR_RECOVERY, error);
    if (result == 0) {
        for (struct open_launch part = {&spool}; result == 0 && open_launch_next(&part);)
            result = open_launch_write(&part, write_ranks, sealed, error);
        if (result == 0) {
            checkpoints_remove(path, spool.manifest.node, sealed);
            add_traces(&spool);
            spool_discard(path);
        }
    }
    open_spool_close(&spool);
    return result;
}

void seal_spools(const struct names *paths)
{
    struct names sealed = {0};
    struct error error;
    for (size_t i = 0; i < paths->count; i++) {
        spool_mark_left(paths->items[i]);
        if (has_time_for_traces() && seal_spool(paths->items[i], false, &sealed, &error) < 0 &&
            manifest_exists(paths->items[i]))
            tell_user("%s; the journals stay in %s", error.text, paths->items[i]);
    }
    names_destroy(&sealed);
}

/* Or a job's first steps would be lost with the node, however long it had run since. */
static void seal_held_steps(const struct open_spool *spool)
{
    struct job_run run;
    if (!job_run_parse(spool->manifest.run, &run) ||
        !settings_flag(&spool->settings, KEY_AUTOMATIC) ||
        policy_is_too_short(&spool->settings, spool->manifest.run, now_unix_ms()))
        return;
    char *parent = spool_parent_of(spool->path);
    struct names released = {0};
    held_release(parent, &run, &released);
    seal_spools(&released);
    names_destroy(&released);
    free(parent);
}

int seal_checkpoint(const char *path, struct names *written, struct error *error)
{
    struct open_spool spool;
    int result = open_spool_read(&spool, path, FOR_CHECKPOINT, error);
    if (result == 0) {
        seal_held_steps(&spool);
        result = checkpoints_write(&spool, written, error);
    }
    open_spool_close(&spool);
    return result;
}

char *seal_excerpt(const struct excerpt *excerpt, struct error *error)
{
    struct open_spool spool = {excerpt->spool, FOR_RECOVERY};
    struct names sealed = {0};
    if (manifest_read(excerpt->spool, &spool.manifest, error) == 0) {
        struct manifest original = spool.manifest;
        spool.manifest.folder = excerpt->folder;
        spool.manifest.step_id = "0";
        spool.manifest.launch_id = excerpt->launch_id;
        settings_decode(original.settings, &spool.settings);
        settings_overlay(&spool.settings, "", excerpt->settings, "");
        spool.roster = roster_of((struct roster_entry){.launch_id = excerpt->launch_id,
                                                       .journal = excerpt->name,
                                                       .rank = excerpt->rank,
                                                       .size = excerpt->ranks,
                                                       .is_traced = true});
        open_spool_preview(&spool);
        struct open_launch part = {&spool};
        if (open_launch_next(&part) && write_with_traces(part, &sealed, error) < 0)
            names_destroy(&sealed);
        spool.manifest = original;
    }
    open_spool_close(&spool);
    char *step_folder = sealed.count ? xstrdup(sealed.items[0]) : NULL;
    names_destroy(&sealed);
    return step_folder;
}
