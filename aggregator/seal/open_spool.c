#include "seal/open_spool.h"

#include "config/features.h"
#include "config/policy.h"
#include "job_run.h"
#include "journal/environment.h"
#include "journal/ticks.h"
#include "seal/journal/running.h"
#include "seal/overlap.h"
#include "seal/rank/rank.h"
#include "seal/source.h"
#include "store/central.h"
#include "store/folder.h"
#include "store/private.h"
#include "store/provisional.h"
#include "symbols/resolver.h"
#include "util/secrets.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* Whoever samples has asked for names. Every other job gets them only while they are cheap. */
#define MOST_SAMPLED_NAMING_NS INT64_C(300000000000)
#define MOST_NAMING_NS INT64_C(4000000000)
#define MOST_CHECKPOINT_NAMING_NS INT64_C(1500000000)

enum {
    /* A checkpoint's memory is the job's, and debug information may unpack to gigabytes. */
    MOST_CHECKPOINT_NAMING_BYTES = 48 << 20
};

struct seal_deadlines seal_deadlines = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};

static bool is_live(const struct open_spool *spool)
{
    return spool->purpose >= FOR_CHECKPOINT;
}

bool seal_has_time(int64_t deadline_ns)
{
    return clock_ns(CLOCK_MONOTONIC) < deadline_ns;
}

bool open_spool_preview_journal(const struct open_spool *spool, const struct roster_entry *entry,
                                unsigned feature, struct journal_copy *journal)
{
    return *entry->journal && spool->purpose != FOR_GLANCE &&
           (settings_features(&spool->settings) & feature) &&
           (is_live(spool) ? journal_read_live : journal_read)(spool->path, entry->journal,
                                                               journal) &&
           (journal->header->features & feature);
}

void open_spool_preview(struct open_spool *spool)
{
    spool->states = xcalloc(1, sizeof *spool->states);
    spool->resolver = resolver_create();
    SOURCES_CALL(sealing, preview_spool, spool);
    bool is_sampled = settings_features(&spool->settings) & FEATURE_SAMPLE;
    int64_t latest_ns = clock_ns(CLOCK_MONOTONIC) + (is_sampled       ? MOST_SAMPLED_NAMING_NS
                                                     : is_live(spool) ? MOST_CHECKPOINT_NAMING_NS
                                                                      : MOST_NAMING_NS);
    resolver_run(
        spool->resolver,
        &(struct binary_search){spool->path, settings_text(&spool->settings, KEY_DEBUG_FOLDER),
                                is_live(spool) && !is_sampled ? MOST_CHECKPOINT_NAMING_BYTES : 0},
        seal_deadlines.names_ns < latest_ns ? seal_deadlines.names_ns : latest_ns);
}

int open_spool_read(struct open_spool *spool, const char *path, enum spool_purpose purpose,
                    struct error *error)
{
    *spool = (struct open_spool){path, purpose};
    if (manifest_read(path, &spool->manifest, error) < 0)
        return -1;
    settings_decode(spool->manifest.settings, &spool->settings);
    spool->exits = is_live(spool) ? task_notes_read(path) : exits_read(path);
    spool->roster = roster_read(path, &spool->manifest, &spool->exits);
    /* `jobprof recover` may be sealing the same spool. The manifest goes before any journal does,
     * so whatever was read while it was there is whole. */
    if (!manifest_exists(path))
        table_clear(&spool->roster);
    spool->spans = overlap_find_spans(&spool->roster, &spool->manifest);
    open_spool_preview(spool);
    return 0;
}

void open_spool_close(struct open_spool *spool)
{
    if (spool->states) {
        SOURCES_CALL(sealing, close_spool, spool);
        source_states_destroy(spool->states);
        free(spool->states);
    }
    resolver_destroy(spool->resolver);
    struct table *tables[] = {&spool->spans, &spool->roster, &spool->exits, &spool->settings};
    for (size_t i = 0; i < LENGTH_OF(tables); i++)
        table_clear(tables[i]);
    manifest_destroy(&spool->manifest);
}

bool open_launch_next(struct open_launch *part)
{
    const struct table *roster = &part->spool->roster;
    if (!roster->count)
        return false;
    const struct roster_entry *last = table_row(roster, roster->count - 1);
    const struct manifest *manifest = &part->spool->manifest;
    part->entries = part->end = part->end ? part->end : roster->rows;
    if (part->entries > last)
        return false;
    part->launch = (struct launch_row){.launch_id = part->entries->launch_id,
                                       .job_id = manifest->job_id,
                                       .job_name = manifest->job_name,
                                       .user = manifest->user,
                                       .command = manifest->command,
                                       .account = manifest->account};
    for (; part->end <= last && strcmp(part->end->launch_id, part->launch.launch_id) == 0;
         part->end++)
        part->launch.ranks =
            part->end->size > part->launch.ranks ? part->end->size : part->launch.ranks;
    part->is_own = strcmp(part->launch.launch_id, manifest->launch_id) == 0;
    part->allocation =
        overlap_share(&part->spool->spans, part->launch.launch_id, manifest->allocation);
    return true;
}

static const struct task_exit *find_exit(const struct table *exits, int64_t task)
{
    FOR_EACH_ROW (const struct task_exit, exit, exits)
        if (exit->task == task)
            return exit;
    return NULL;
}

/* The site's rules on what a script or an mpirun starts can be applied only now. */
static bool is_wanted(const struct open_launch *part)
{
    const struct open_spool *spool = part->spool;
    if (!settings_flag(&spool->settings, KEY_AUTOMATIC))
        return true;
    bool recorded = false;
    for (const struct roster_entry *entry = part->entries; entry < part->end; entry++)
        recorded |= *entry->journal != '\0';
    return (recorded || spool->manifest.is_srun) &&
           policy_admits_tasks(&spool->settings, part->launch.ranks) &&
           !(is_live(spool) &&
             policy_is_too_short(&spool->settings, spool->manifest.run, now_unix_ms()));
}

char *open_launch_wanted_id(const struct open_launch *part)
{
    const char *step_id = part->spool->manifest.step_id;
    return !*step_id      ? NULL
           : part->is_own ? xstrdup(step_id)
                          : xformat("mpirun-%.8s", part->launch.launch_id);
}

/* Returns the step's id, or NULL. */
static char *claim_folder(const struct open_launch *part, struct error *error)
{
    const struct manifest *manifest = &part->spool->manifest;
    const struct table *settings = &part->spool->settings;
    const char *folder = manifest->folder;
    if ((policy_output_is_private(settings) ? private_claim : central_claim)(folder, error) < 0)
        return NULL;
    struct job_run run;
    bool is_provisional =
        settings_number(settings, KEY_MIN_SECONDS) > 0 && job_run_parse(manifest->run, &run);
    int new_levels = is_provisional ? provisional_new_levels(folder) : 0;
    char *wanted = open_launch_wanted_id(part);
    char *step_id = step_folder_claim(folder, wanted, part->launch.launch_id, error);
    if (!step_id) /* a short job may just have removed a folder above */
        step_id = step_folder_claim(folder, wanted, part->launch.launch_id, error);
    if (step_id && is_provisional) {
        char *step_folder = step_folder_path(folder, step_id);
        provisional_mark(step_folder, run.id, new_levels);
        free(step_folder);
    }
    free(wanted);
    return step_id;
}

static int claim_and_write(struct open_launch *part, step_writer write, struct names *step_folders,
                           struct error *error)
{
    const char *folder = part->spool->manifest.folder;
    char *step_id = claim_folder(part, error);
    if (!step_id)
        return -1;
    char *features = features_text(settings_features(&part->spool->settings));
    part->launch.step_id = step_id;
    part->launch.features = features;
    SOURCES_CALL(sealing, begin_launch, part);
    char *step_folder = step_folder_path(folder, step_id);
    int result = write(part, step_folder, error);
    if (names_contain(step_folders, step_folder))
        free(step_folder);
    else
        names_add(step_folders, step_folder);
    part->launch.step_id = part->launch.features = NULL;
    free(features);
    free(step_id);
    return result;
}

/* A script may have made it stricter since its step began. */
static mode_t umask_of(const struct open_launch *part)
{
    int64_t mask = part->spool->manifest.umask;
    for (const struct roster_entry *entry = part->entries; entry < part->end; entry++) {
        struct journal_header header;
        if (entry->first_pid && journal_read_header(part->spool->path, entry->journal, &header) &&
            header.has_umask)
            mask |= header.umask;
    }
    return (mode_t)mask & 077;
}

int open_launch_write(struct open_launch *part, step_writer write, struct names *step_folders,
                      struct error *error)
{
    if (!is_wanted(part))
        return 0;
    mode_t own_umask = umask(umask_of(part));
    central_set_umask(part->spool->manifest.folder);
    int result = claim_and_write(part, write, step_folders, error);
    if (result < 0 && bundles_give_way(part->spool->manifest.folder, error)) {
        part->lacked_room = true;
        result = claim_and_write(part, write, step_folders, error);
    }
    umask(own_umask);
    return result;
}

/* They are booked to the steps that it launched. */
static void withhold_cores_of_script(const struct open_launch *part, struct rank_row *rank)
{
    if (part->is_own && !rank->uses_mpi &&
        (part->spool->spans.count || file_exists(part->spool->path, SPOOL_RAN_LAUNCHER)))
        rank->allocation.cpus = rank->allocation.cores = NOT_KNOWN;
}

int64_t open_launch_first_pid(const struct open_launch *part, const struct roster_entry *first)
{
    const struct task_exit *task =
        part->is_own ? find_exit(&part->spool->exits, first->task) : NULL;
    if (task)
        return task->pid;
    for (const struct roster_entry *entry = first; entry < part->end && entry->rank == first->rank;
         entry++)
        if (entry->first_pid)
            return entry->first_pid;
    return strtoll(first->journal, NULL, 10);
}

/* Tables own their text. */
static void mask_metadata(struct profile *profile)
{
    FOR_EACH_ROW (struct metadata_row, row, &profile->metadata)
        secrets_mask_value(row->key, (char **)&row->value);
    FOR_EACH_ROW (struct setting_row, row, &profile->settings)
        if (text_starts_with(row->key, METADATA_PREFIX))
            secrets_mask_value(row->key, (char **)&row->value);
}

void open_launch_build_rank(const struct open_launch *part, const struct roster_entry **next,
                            struct store_writer *writer, struct profile *profile)
{
    const struct open_spool *spool = part->spool;
    const struct roster_entry *entry = *next;
    struct rank_trace trace = {spool->path, part->clock, seal_deadlines.traces_ns,
                               writer,      entry->rank, part->held};
    while (*next < part->end && (*next)->rank == entry->rank)
        ++*next;
    bool wants_names =
        spool->purpose != FOR_GLANCE && (part->clock || seal_has_time(seal_deadlines.samples_ns));
    struct rank_input input = {
        .spool = spool->path,
        .manifest = &spool->manifest,
        .settings = &spool->settings,
        .features = settings_features(&spool->settings),
        .allocation = part->allocation,
        .rank = entry->rank,
        .entries = entry,
        .end = *next,
        .exit = find_exit(&spool->exits, entry->task),
        .is_task = part->is_own,
        .is_live = is_live(spool),
        .is_first_of_node = entry == part->entries,
        .first_pid = open_launch_first_pid(part, entry),
        .ranks = part->launch.ranks,
        .resolver = wants_names ? spool->resolver : NULL,
        .trace = part->clock && seal_has_time(seal_deadlines.traces_ns) ? &trace : NULL,
        .spool_states = spool->states,
    };

    profile_init(profile, LEVEL_RANK);
    char *program = rank_build(&input, profile);
    struct rank_row *rank = profile->ranks.rows;
    withhold_cores_of_script(part, rank);
    mask_metadata(profile);
    struct launch_row launch = part->launch;
    launch.executable = program;
    if (!part->is_own)
        launch.command = rank->command;
    table_append(&profile->launch, &launch);
    free(program);
}

int open_launch_write_file(const struct open_launch *part, const struct roster_entry *next,
                           const struct roster_entry *end, const char *path, enum file_kind kind,
                           struct bundle *bundle, struct error *error)
{
    struct store_writer *writer = store_create(path, kind);
    struct profile profile = {0};
    while (next < end) {
        profile_destroy(&profile);
        open_launch_build_rank(part, &next, writer, &profile);
        store_add(writer, &profile);
    }
    struct stat written = {0};
    int result = 0;
    if (!manifest_exists(part->spool->path))
        store_abandon(writer);
    else if ((result = store_commit_displacing(writer, NULL, &written, error)) == 0 && bundle)
        bundle_add(bundle, &profile, &written);
    profile_destroy(&profile);
    return result;
}
