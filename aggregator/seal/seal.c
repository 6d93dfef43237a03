#include "seal/seal.h"

#include "config/features.h"
#include "config/policy.h"
#include "journal/environment.h"
#include "journal/ticks.h"
#include "launch/liveness.h"
#include "seal/overlap.h"
#include "seal/rank.h"
#include "seal/roster.h"
#include "store/central.h"
#include "store/file.h"
#include "store/folder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The rest is for the last rank in hand, and for closing files. */
#define TRACES_SHARE_OF_DEADLINE 0.75
#define NAMES_SHARE_OF_DEADLINE 0.45
#define SAMPLES_SHARE_OF_DEADLINE 0.8
#define ROOFS_SHARE_OF_DEADLINE 0.5 /* for beginning to measure them */
#define MOST_NAMING_NS INT64_C(300000000000)

static int64_t traces_deadline_ns = INT64_MAX, names_deadline_ns = INT64_MAX,
               samples_deadline_ns = INT64_MAX, roofs_deadline_ns = INT64_MAX;

/* One launch's part of a spool. */
struct sealing {
    const char *spool;
    const struct manifest *manifest;
    const struct table *settings, *exits, *spans;
    const struct roster_entry *entries, *end;
    struct resolver *resolver;
    const struct counted_process *counted; /* one for each of `entries` */
    bool is_own;                           /* the spool's own step, not an mpirun inside it */
    struct launch_row launch;
    struct allocation allocation;
    const struct trace_clock *clock; /* NULL while traces are left out */
    struct event_array *held;
    bool has_cores; /* the job still holds them, and runs nothing on them */
    struct launch_roofs roofs;
};

void seal_set_deadline(double seconds)
{
    if (seconds <= 0)
        return;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    traces_deadline_ns = now_ns + (int64_t)(seconds * TRACES_SHARE_OF_DEADLINE * 1e9);
    names_deadline_ns = now_ns + (int64_t)(seconds * NAMES_SHARE_OF_DEADLINE * 1e9);
    samples_deadline_ns = now_ns + (int64_t)(seconds * SAMPLES_SHARE_OF_DEADLINE * 1e9);
    roofs_deadline_ns = now_ns + (int64_t)(seconds * ROOFS_SHARE_OF_DEADLINE * 1e9);
}

/* Fills `counted`, which has one for each entry. */
static struct resolver *name_samples(const char *spool, const struct table *settings,
                                     const struct roster_entry *entries, size_t count,
                                     struct counted_process *counted)
{
    struct resolver *resolver = resolver_create();
    unsigned features = settings_features(settings);
    for (size_t i = 0; i < count && (features & FEATURE_SAMPLE); i++) {
        struct journal_copy journal = {0};
        if ((entries[i].is_sampled || (*entries[i].journal && (features & FEATURE_ROOFLINE))) &&
            journal_read(spool, entries[i].journal, &journal)) {
            samples_want_names(&journal, resolver);
            if ((features & journal.header->features & FEATURE_ROOFLINE) &&
                clock_ns(CLOCK_MONOTONIC) < names_deadline_ns)
                counted_process_read(&counted[i], &journal, resolver);
        }
        journal_copy_destroy(&journal);
    }
    int64_t latest_ns = clock_ns(CLOCK_MONOTONIC) + MOST_NAMING_NS;
    resolver_run(resolver,
                 &(struct binary_search){spool, settings_text(settings, KEY_DEBUG_FOLDER)},
                 names_deadline_ns < latest_ns ? names_deadline_ns : latest_ns);
    return resolver;
}

static bool has_time_for_traces(void)
{
    return clock_ns(CLOCK_MONOTONIC) < traces_deadline_ns;
}

static bool has_trace(const struct roster_entry *entry, const struct roster_entry *end)
{
    while (entry < end && !entry->is_traced)
        entry++;
    return entry < end;
}

static const struct task_exit *find_exit(const struct table *exits, int64_t task)
{
    FOR_EACH_ROW (const struct task_exit, exit, exits)
        if (exit->task == task)
            return exit;
    return NULL;
}

/* They are booked to the steps that it launched. */
static void withhold_cores_of_script(const struct sealing *s, struct rank_row *rank)
{
    if (s->is_own && !rank->uses_mpi &&
        (s->spans->count || file_exists(s->spool, SPOOL_RAN_LAUNCHER)))
        rank->allocation.cpus = rank->allocation.cores = NOT_KNOWN;
}

/* Builds the rank that `*next` belongs to, and moves `*next` past its entries. */
static void build_next_rank(const struct sealing *s, const struct roster_entry **next,
                            struct store_writer *writer, struct profile *profile)
{
    const struct roster_entry *entry = *next;
    struct rank_trace trace = {s->spool, s->clock,    traces_deadline_ns,
                               writer,   entry->rank, s->held};
    const char **journals = xcalloc((size_t)(s->end - entry), sizeof *journals);
    struct counted_process *counted = xcalloc((size_t)(s->end - entry), sizeof *counted);
    struct rank_sources sources = {
        .spool = s->spool,
        .manifest = s->manifest,
        .settings = s->settings,
        .allocation = s->allocation,
        .rank = entry->rank,
        .journals = journals,
        .exit = find_exit(s->exits, entry->task),
        .is_task = s->is_own,
        .ranks = s->launch.ranks,
        .resolver =
            s->clock || clock_ns(CLOCK_MONOTONIC) < samples_deadline_ns ? s->resolver : NULL,
        .trace = s->clock && has_time_for_traces() ? &trace : NULL,
        .counted = counted,
        .roofs = &s->roofs,
    };
    for (; entry < s->end && entry->rank == sources.rank; entry++) {
        if (*entry->journal) {
            counted[sources.journal_count] = s->counted[entry - s->entries];
            journals[sources.journal_count++] = entry->journal;
        }
    }
    *next = entry;

    profile_init(profile, LEVEL_RANK);
    char *program = rank_build(&sources, profile);
    struct rank_row *rank = profile->ranks.rows;
    withhold_cores_of_script(s, rank);
    struct launch_row launch = s->launch;
    launch.executable = program;
    if (!s->is_own)
        launch.command = rank->command;
    table_append(&profile->launch, &launch);
    free(program);
    free(counted);
    free(journals);
}

/* `jobprof recover` may be sealing the same spool. The manifest goes before any journal does, so
 * whatever was read while it was there is whole. */
static bool sealed_by_another(const char *spool)
{
    return !manifest_exists(spool);
}

static int write_file(const struct sealing *s, const struct roster_entry *next,
                      const struct roster_entry *end, const char *path, enum file_kind kind,
                      struct error *error)
{
    struct store_writer *writer = store_create(path, kind);
    while (next < end) {
        struct profile profile;
        build_next_rank(s, &next, writer, &profile);
        store_add(writer, &profile);
        profile_destroy(&profile);
    }
    if (!sealed_by_another(s->spool))
        return store_commit(writer, error);
    store_abandon(writer);
    return 0;
}

static int write_ranks(const struct sealing *s, const char *step_folder, struct error *error)
{
    bool by_node = (double)s->launch.ranks > settings_number(s->settings, KEY_RANK_FILE_LIMIT);
    int result = 0;
    for (const struct roster_entry *first = s->entries, *end = first;
         result == 0 && first < s->end && !sealed_by_another(s->spool); first = end) {
        while (end < s->end && (by_node || end->rank == first->rank))
            end++;
        char *name = source_file_name(first->rank, by_node ? s->manifest->node : NULL);
        char *path = xformat("%s/%s", step_folder, name);
        /* A file from an earlier sealing may have its trace already. */
        if (s->clock ? has_trace(first, end) && has_time_for_traces()
                     : !has_trace(first, end) || !file_exists(step_folder, name))
            result = write_file(s, first, end, path, by_node ? FILE_NODE : FILE_RANK, error);
        free(path);
        free(name);
    }
    return result;
}

/* How long the launch ran on this node. One whose end nobody saw counts as long. */
static double elapsed_s(const struct sealing *s)
{
    double end_ns = 0;
    for (const struct roster_entry *entry = s->entries; entry < s->end; entry++) {
        const struct task_exit *exit = find_exit(s->exits, entry->task);
        end_ns = fmax(end_ns, entry->end_ns ? (double)entry->end_ns
                              : exit        ? (double)exit->monotonic_ns
                                            : INFINITY);
    }
    return fmax(end_ns - (double)s->entries->launch_start_ns, 0) / 1e9;
}

/* The site's rules on what a script or an mpirun starts can be applied only now. */
static bool is_wanted(const struct sealing *s, int64_t ranks)
{
    bool recorded = false;
    for (const struct roster_entry *entry = s->entries; entry < s->end; entry++)
        recorded |= *entry->journal != '\0';
    if (!settings_flag(s->settings, KEY_AUTOMATIC))
        return true;
    return (recorded || s->manifest->is_srun) && policy_keeps(s->settings, ranks, elapsed_s(s));
}

static void find_roofs(struct sealing *s)
{
    const char *excuse =
        !s->has_cores ? "its journals were recovered after the job had ended"
        : clock_ns(CLOCK_MONOTONIC) > roofs_deadline_ns
            ? "sealing ran out of time; `srun jobprof roofs` measures them for later jobs"
            : NULL;
    launch_roofs_find(&s->roofs, s->entries, s->counted, (size_t)(s->end - s->entries),
                      settings_text(s->settings, KEY_ROOFLINE_CACHE), excuse);
}

static int seal_launch(struct sealing *s, struct names *sealed, struct error *error)
{
    const struct manifest *manifest = s->manifest;
    const char *launch_id = s->entries->launch_id;
    int64_t ranks = 0;
    for (const struct roster_entry *entry = s->entries; entry < s->end; entry++)
        ranks = entry->size > ranks ? entry->size : ranks;
    if (!is_wanted(s, ranks))
        return 0;
    s->is_own = strcmp(launch_id, manifest->launch_id) == 0;
    central_set_umask(manifest->folder);
    char *wanted = !*manifest->step_id ? NULL
                   : s->is_own         ? xstrdup(manifest->step_id)
                                       : xformat("mpirun-%.8s", launch_id);
    char *step_id = step_folder_claim(manifest->folder, wanted, launch_id, error);
    free(wanted);
    if (!step_id)
        return -1;

    char *features = features_text(settings_features(s->settings));
    s->launch = (struct launch_row){.launch_id = launch_id,
                                    .job_id = manifest->job_id,
                                    .job_name = manifest->job_name,
                                    .user = manifest->user,
                                    .step_id = step_id,
                                    .command = manifest->command,
                                    .features = features,
                                    .ranks = ranks,
                                    .account = manifest->account};
    s->allocation = overlap_share(s->spans, launch_id, manifest->allocation);
    find_roofs(s);
    char *step_folder = step_folder_path(manifest->folder, step_id);
    int result = write_ranks(s, step_folder, error);
    names_add(sealed, step_folder);
    free(features);
    free(step_id);
    return result;
}

static void read_clock(const struct sealing *s, struct trace_clock *clock)
{
    trace_clock_init(clock);
    for (const struct roster_entry *entry = s->entries; entry < s->end; entry++) {
        struct journal_header header;
        struct spooled_trace trace;
        if (!entry->is_traced || !journal_read_header(s->spool, entry->journal, &header))
            continue;
        if (spooled_open(&trace, s->spool, &header))
            trace_clock_add_process(clock, &header, &trace);
        spooled_close(&trace);
    }
    struct manifest here;
    liveness_describe_place(&here);
    trace_clock_settle(clock, journal_rough_ticks_per_s(),
                       strcmp(s->manifest->boot_id, here.boot_id) == 0);
}

static void add_traces(struct sealing s)
{
    struct trace_clock clock;
    struct event_array held = {0};
    struct names sealed = {0};
    struct error error;
    read_clock(&s, &clock);
    s.clock = &clock;
    s.held = &held;
    if (seal_launch(&s, &sealed, &error) < 0)
        tell_user("%s; the profile is saved, but lacks traces", error.text);
    names_destroy(&sealed);
    trace_clock_destroy(&clock);
    free(held.events);
}

/* Moves on to the roster's next launch, if there is one. */
static bool next_launch(struct sealing *s, const struct table *roster)
{
    if (!roster->count)
        return false;
    const struct roster_entry *last = table_row(roster, roster->count - 1);
    s->counted += s->end ? s->end - s->entries : 0;
    s->entries = s->end = s->end ? s->end : roster->rows;
    while (s->end <= last && strcmp(s->end->launch_id, s->entries->launch_id) == 0)
        s->end++;
    return s->entries <= last;
}

int seal_spool(const char *spool, bool has_cores, struct names *sealed, struct error *error)
{
    struct manifest manifest;
    if (manifest_read(spool, &manifest, error) < 0) {
        manifest_destroy(&manifest);
        return -1;
    }
    mode_t own_umask = umask((mode_t)manifest.umask & 0777);
    struct table settings;
    settings_decode(manifest.settings, &settings);
    struct table exits = exits_read(spool), roster = roster_read(spool, &manifest, &exits);
    if (sealed_by_another(spool))
        table_clear(&roster);

    struct table spans = overlap_find_spans(&roster, &manifest);
    struct counted_process *counted = xcalloc(roster.count, sizeof *counted);
    const struct sealing whole = {
        spool,
        &manifest,
        &settings,
        &exits,
        &spans,
        .resolver = name_samples(spool, &settings, roster.rows, roster.count, counted),
        .counted = counted,
        .has_cores = has_cores};
    int result = 0;
    for (struct sealing s = whole; result == 0 && next_launch(&s, &roster);)
        result = seal_launch(&s, sealed, error);
    for (struct sealing s = whole; result == 0 && next_launch(&s, &roster);)
        if (has_trace(s.entries, s.end) && has_time_for_traces())
            add_traces(s);
    if (result == 0)
        spool_discard(spool);
    umask(own_umask);
    resolver_destroy(whole.resolver);
    for (size_t i = 0; i < roster.count; i++)
        counted_process_destroy(&counted[i]);
    free(counted);
    table_clear(&spans);
    table_clear(&roster);
    table_clear(&exits);
    table_clear(&settings);
    manifest_destroy(&manifest);
    return result;
}

static char *write_excerpt(struct sealing s, struct error *error)
{
    struct trace_clock clock;
    struct event_array held = {0};
    struct names sealed = {0};
    read_clock(&s, &clock);
    s.clock = &clock;
    s.held = &held;
    bool is_written = seal_launch(&s, &sealed, error) == 0 && sealed.count;
    char *step_folder = is_written ? xstrdup(sealed.items[0]) : NULL;
    names_destroy(&sealed);
    trace_clock_destroy(&clock);
    free(held.events);
    return step_folder;
}

char *seal_excerpt(const struct excerpt *excerpt, struct error *error)
{
    struct manifest original;
    char *step_folder = NULL;
    if (manifest_read(excerpt->spool, &original, error) == 0) {
        struct manifest manifest = original;
        manifest.folder = excerpt->folder;
        manifest.step_id = "0";
        manifest.launch_id = excerpt->launch_id;
        struct table settings, none = {0};
        settings_decode(manifest.settings, &settings);
        settings_overlay(&settings, "", excerpt->settings, "");
        struct roster_entry *entry = xcalloc(1, sizeof *entry);
        *entry = (struct roster_entry){.launch_id = excerpt->launch_id,
                                       .journal = excerpt->name,
                                       .rank = excerpt->rank,
                                       .size = excerpt->ranks,
                                       .is_traced = true,
                                       .is_sampled = true};
        struct counted_process counted = {0};
        struct resolver *resolver = name_samples(excerpt->spool, &settings, entry, 1, &counted);
        step_folder = write_excerpt((struct sealing){excerpt->spool, &manifest, &settings, &none,
                                                     &none, entry, entry + 1, resolver, &counted},
                                    error);
        resolver_destroy(resolver);
        counted_process_destroy(&counted);
        free(entry);
        table_clear(&settings);
    }
    manifest_destroy(&original);
    return step_folder;
}
