#include "live/probe.h"

#include "analysis/time_split.h"
#include "journal/environment.h"
#include "journal/ticks.h"
#include "live/process_tree.h"
#include "model/tree.h"
#include "seal/checkpoint.h"
#include "seal/journal/running.h"
#include "seal/open_spool.h"
#include "seal/seal.h"
#include "sources/series/seal.h"
#include "spool/liveness.h"
#include "spool/spool.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    /* A byte of text may take three in a line. */
    MOST_PATH_BYTES = 96,
    MOST_NAME_BYTES = 48,
    MOST_FILE_BYTES = 64,
    MOST_COMMAND_BYTES = 200,
    MOST_COMMUNICATORS = 64,
};

#define LEAST_RECENT_NS ((int64_t)(LEAST_RECENT_S * 1e9))

/* Returns at most so many bytes, and whole characters: the first, or with `keeps_end` the last. */
static char *clipped(const char *text, size_t most, bool keeps_end)
{
    size_t length = strlen(text), at = keeps_end ? length - most + 3 : most - 3;
    if (length <= most)
        return xstrdup(text);
    while (at && at < length && ((unsigned char)text[at] & 0xc0) == 0x80)
        at = keeps_end ? at + 1 : at - 1;
    return keeps_end ? xformat("...%s", text + at) : xformat("%.*s...", (int)at, text);
}

static char *regions_of(const struct table *tree, int64_t inside)
{
    while (inside != NOT_KNOWN &&
           ((const struct tree_key *)table_row(tree, (size_t)inside))->kind != KIND_REGION)
        inside = ((const struct tree_key *)table_row(tree, (size_t)inside))->parent;
    const char *names[MOST_TREE_DEPTH];
    char *path = names_join(&(struct names){(char **)names, tree_path(tree, inside, names)}, " > ");
    char *cut = clipped(path, MOST_PATH_BYTES, true);
    free(path);
    return cut;
}

static int64_t milliseconds(double seconds)
{
    return isfinite(seconds) ? llround(fmin(fmax(seconds, 0), 1e12) * 1e3) : NOT_KNOWN;
}

/* With no watcher, what is recent is the whole run. */
static struct pulse earlier_pulse(const char *spool, int64_t first_pid, const struct pulse *now,
                                  double elapsed_s)
{
    struct pulse chosen = {now->pid, now->monotonic_ns - milliseconds(elapsed_s) * 1000000};
    struct series *series = xcalloc(1, sizeof *series);
    bool has_series = series_file_read(spool, first_pid, series);
    for (const struct pulse *at = series->pulses; has_series && at < series->pulses + RECENT_PULSES;
         at++) {
        if (at->pid == now->pid && at->monotonic_ns > 0 &&
            now->monotonic_ns - at->monotonic_ns >= LEAST_RECENT_NS) {
            chosen = *at;
            break;
        }
    }
    free(series);
    return chosen;
}

static void add_recent(const char *spool, int64_t first_pid, const struct rank_row *row,
                       struct glanced_rank *rank)
{
    struct process_tree tree;
    process_tree_init(&tree, first_pid);
    bool is_running = process_tree_read(&tree, NULL, 0);
    struct pulse now = {first_pid, clock_ns(CLOCK_MONOTONIC), NAN, NAN,
                        is_running ? tree.values[METRIC_CPU] : NAN};
    struct journal_view view;
    char *name = xformat("%" PRId64 JOURNAL_SUFFIX, row->pid);
    if (journal_view_open(&view, spool, name) && view.header->pause >= 0)
        journal_view_pulse(&view, &now);
    struct pulse then = earlier_pulse(spool, first_pid, &now, row->elapsed_s);
    rank->resident_bytes = is_running ? (int64_t)tree.values[METRIC_RESIDENT] : NOT_KNOWN;
    rank->recent_ms = (now.monotonic_ns - then.monotonic_ns) / 1000000;
    rank->mpi_ms = milliseconds(isnan(row->mpi_s) ? NAN : now.mpi_s - then.mpi_s);
    rank->gpu_ms = milliseconds(isnan(row->gpu_wait_s) ? NAN : now.gpu_wait_s - then.gpu_wait_s);
    rank->cpu_ms = milliseconds(now.cpu_s - then.cpu_s);
    journal_view_close(&view);
    free(name);
    process_tree_destroy(&tree);
}

static void add_communicators(const char *launch, const struct profile *profile, int64_t waited_in,
                              struct glance *glance)
{
    size_t count = 0;
    FOR_EACH_ROW (const struct communicator_row, row, &profile->communicators)
        if (!row->freed && strcmp(row->name, "MPI_COMM_SELF") != 0 &&
            (row->id == waited_in || count++ < MOST_COMMUNICATORS))
            table_append(&glance->communicators, &(struct glanced_communicator){launch, *row});
}

static void add_split(const char *launch, const struct profile *profile,
                      struct split_memory *memory, struct glance *glance)
{
    const struct rank_row *row = profile->ranks.rows;
    struct time_split so_far = split_of_rank(row);
    struct time_split recent = row->was_running ? recent_split(memory, profile) : split_unknown();
    struct glanced_split split = {launch, row->rank};
    for (int part = 0; part < SPLIT_PARTS; part++) {
        split.recent_ms[part] = milliseconds(recent.s[part]);
        split.so_far_ms[part] = milliseconds(so_far.s[part]);
    }
    table_append(&glance->splits, &split);
}

static void add_rank(const struct open_launch *part, int64_t first_pid,
                     const struct profile *profile, struct glance *glance)
{
    const struct rank_row *row = profile->ranks.rows;
    int64_t inside;
    struct glanced_rank rank = {
        part->launch.launch_id,
        waiter_of(row, profile->threads.rows, profile->threads.count, &profile->tree, &inside),
        .elapsed_ms = milliseconds(row->elapsed_s),
        NOT_KNOWN,
        NOT_KNOWN,
        NOT_KNOWN,
        NOT_KNOWN,
        NOT_KNOWN};
    struct names of_sources = {0};
    waiters_ask_sources(profile, &rank.waiter, 1, &of_sources);
    char *texts[] = {clipped(row->node, MOST_NAME_BYTES, false), regions_of(&profile->tree, inside),
                     clipped(rank.waiter.place, MOST_NAME_BYTES, false),
                     clipped(rank.waiter.file ? rank.waiter.file : "", MOST_FILE_BYTES, true)};
    names_destroy(&of_sources);
    rank.waiter.file = texts[3];
    rank.waiter.may_have_requests = tree_has_requests(&profile->tree);
    rank.node = texts[0];
    rank.path = texts[1];
    rank.waiter.place = texts[2];
    if (row->was_running) {
        rank.waiter.ended = "";
        add_recent(part->spool->path, first_pid, row, &rank);
    } else {
        rank.waiter.presence = RANK_ENDED;
    }
    table_append(&glance->ranks, &rank);
    add_communicators(rank.launch, profile, rank.waiter.communicator, glance);
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        free(texts[i]);
}

static bool has_ended(const struct open_launch *part)
{
    const struct roster_entry *entry = part->entries;
    while (entry < part->end && entry->end_ns)
        entry++;
    return entry == part->end;
}

static void add_launch(const struct open_launch *part, struct split_memory *memory,
                       struct glance *glance)
{
    for (const struct roster_entry *next = part->entries; next < part->end;) {
        const struct roster_entry *first = next;
        struct profile profile;
        open_launch_build_rank(part, &next, NULL, &profile);
        add_rank(part, open_launch_first_pid(part, first), &profile, glance);
        add_split(part->launch.launch_id, &profile, memory, glance);
        if (first == part->entries) {
            char *step = open_launch_wanted_id(part),
                 *command = clipped(profile_launch(&profile)->command, MOST_COMMAND_BYTES, false);
            table_append(&glance->steps,
                         &(struct glanced_step){
                             part->launch.launch_id, step, command, part->launch.ranks,
                             (int64_t)((const struct rank_row *)profile.ranks.rows)->start_unix_s});
            free(command);
            free(step);
        }
        profile_destroy(&profile);
    }
}

static void look_at(const char *path, struct split_memory *memory, struct glance *glance)
{
    struct open_spool spool;
    if (open_spool_read(&spool, path, FOR_GLANCE, &(struct error){{0}}) == 0)
        for (struct open_launch part = {&spool}; open_launch_next(&part);)
            if (part.is_own || !has_ended(&part)) /* a script's earlier mpiruns stay in its spool */
                add_launch(&part, memory, glance);
    open_spool_close(&spool);
}

static bool has_memory_to_spare(const char *spool, const struct manifest *manifest)
{
    double resident_bytes = 0;
    struct table tasks = task_notes_read(spool);
    FOR_EACH_ROW (const struct task_exit, task, &tasks) {
        struct process_tree tree;
        process_tree_init(&tree, task->pid);
        resident_bytes += process_tree_read(&tree, NULL, 0) ? tree.values[METRIC_RESIDENT] : 0;
        process_tree_destroy(&tree);
    }
    table_clear(&tasks);
    return checkpoint_has_room(manifest, resident_bytes);
}

static void write_checkpoint(const char *spool, const struct manifest *manifest,
                             struct glance *glance)
{
    struct names written = {0};
    struct error error = {""};
    int result = has_memory_to_spare(spool, manifest)
                     ? seal_checkpoint(spool, &written, &error)
                     : fail(&error, "they are too near the job's memory limit");
    if (result < 0 || written.count)
        table_append(&glance->folders,
                     &(struct glanced_folder){manifest->folder, manifest->job_id, error.text});
    names_destroy(&written);
}

static bool is_asked_for(const struct probe_request *request, const struct manifest *manifest)
{
    if (request->node && strcmp(request->node, manifest->node) != 0)
        return false;
    if (!request->folder)
        return names_contain(&request->job_ids, manifest->job_id);
    char *folder = path_absolute(manifest->folder), *real = realpath(folder, NULL);
    char *real_request = realpath(request->folder, NULL);
    bool is_same = strcmp(folder, request->folder) == 0 ||
                   (real && real_request && strcmp(real, real_request) == 0);
    free(real_request);
    free(real);
    free(folder);
    return is_same;
}

static void visit_spools(struct probe_request *request, struct glance *glance)
{
    struct names spools;
    struct glanced_node node = {request->node};
    spool_list(request->spool_parent, SPOOL_PREFIX, &spools);
    for (size_t i = 0; i < spools.count; i++) {
        struct manifest manifest;
        if (manifest_read(spools.items[i], &manifest, &(struct error){{0}}) == 0 &&
            is_asked_for(request, &manifest) &&
            spool_state_by(spools.items[i], &manifest) == SPOOL_IN_USE) {
            node.spools++;
            if (request->writes_checkpoints)
                write_checkpoint(spools.items[i], &manifest, glance);
            else
                look_at(spools.items[i], &request->memory, glance);
        }
        manifest_destroy(&manifest);
    }
    names_destroy(&spools);
    table_append(&glance->nodes, &node);
}

void probe_node(struct probe_request *request, struct glance *glance)
{
    request->memory.wants_another_look = false;
    visit_spools(request, glance);
    if (!request->memory.wants_another_look)
        return;
    nanosleep(&(struct timespec){(time_t)LEAST_RECENT_S, 10000000}, NULL);
    glance_destroy(glance);
    glance_init(glance);
    visit_spools(request, glance);
}
