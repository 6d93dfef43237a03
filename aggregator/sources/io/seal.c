/* Adds a journal's calls on files to the tables of its rank. This is the one place where paths
 * enter a profile, so it is where they are left out and where secrets in them are masked. */
#include "analysis/hang/waiter.h"
#include "config/settings.h"
#include "model/warnings.h"
#include "seal/source.h"
#include "seal/trace/tracks.h"
#include "sources/io/patterns.h"
#include "sources/io/unseen.h"
#include "spool/liveness.h"
#include "util/secrets.h"
#include "util/text.h"

#include <math.h>
#include <string.h>

enum {
    /* A rank keeps this many rows of files over the step's ranks, within the next two bounds. */
    FILES_OF_ALL_RANKS = 50000,
    FEWEST_RANK_FILES = 12,
    MOST_RANK_FILES = 512,
    MOST_UNFOLDED_FILES = 16384,
    REGION_NAME_BYTES = 80,
};

static bool check_system(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct journal_io_system *system = record;
    TERMINATE(system->type);
    TERMINATE(system->mount);
    return true;
}

static bool check_file(const struct journal_copy *journal, void *record)
{
    (void)journal;
    TERMINATE(((struct journal_io_file *)record)->path);
    return true;
}

static bool check_call(const struct journal_copy *journal, void *record)
{
    (void)journal;
    TERMINATE(((struct journal_io_call *)record)->name);
    return true;
}

static bool check_label(const struct journal_copy *journal, void *record)
{
    (void)journal;
    TERMINATE(((struct journal_io_label *)record)->name);
    return true;
}

static const struct record_type records[] = {
    {RECORD_IO_SYSTEM, sizeof(struct journal_io_system), check_system},
    {RECORD_IO_TOTALS, sizeof(struct journal_io_totals), NULL,
     offsetof(struct journal_io_totals, region), .may_be_outside = true, .is_in_any_region = true},
    {RECORD_IO_FILE, sizeof(struct journal_io_file), check_file},
    {RECORD_IO_CALL, sizeof(struct journal_io_call), check_call},
    {RECORD_IO_PROCESS, sizeof(struct journal_io_process)},
    {RECORD_IO_LABEL, sizeof(struct journal_io_label), check_label},
    {RECORD_IO_COMMONS, sizeof(struct journal_record)},
    {0},
};

/* What is kept from one of a rank's processes to the next. */
struct rank_state {
    struct kernel_counts kernel;
    int64_t open_call_end_ns; /* when the process of the rank's open call ended */
};

static struct rank_state *state_of(struct sealed_rank *rank)
{
    return source_state(&rank->states, &io_source, sizeof(struct rank_state));
}

/* The excerpt for a Caliper config may have records that the config did not ask for. */
static bool is_wanted(const struct sealed_rank *rank)
{
    return rank->input->features & FEATURE_IO;
}

static bool keeps_paths(const struct sealed_rank *rank)
{
    return settings_flag(rank->input->settings, KEY_IO_PATHS);
}

/* Name by name, so that a secret does not take the rest of the path with it. Free it. */
static char *masked_path(const char *path)
{
    char *masked = xstrdup(path);
    secrets_mask_value("", &masked);
    if (strcmp(masked, path) == 0)
        return masked;
    free(masked);
    struct buffer whole;
    FILE *out = buffer_open(&whole);
    for (const char *at = path; *at;) {
        size_t length = strcspn(at, "/");
        char *name = xstrndup(at, length);
        secrets_mask_value("", &name);
        fprintf(out, "%s%s", name, at[length] ? "/" : "");
        free(name);
        at += length + (at[length] != '\0');
    }
    return buffer_close(&whole);
}

static void mask_path(const char **path)
{
    char *masked = masked_path(*path);
    free((char *)*path);
    *path = masked;
}

static int64_t nanoseconds(const struct sealed_process *p, uint64_t ticks)
{
    return whole_ns(sealed_seconds(p, (double)ticks));
}

static struct transfer_figures transfers_of(const struct sealed_process *p,
                                            const struct io_transfers *from)
{
    struct transfer_figures figures = {.bytes = count_of(from->bytes),
                                       .time_ns = nanoseconds(p, from->ticks),
                                       .small_ns = nanoseconds(p, from->small_ticks)};
    for (size_t i = 0; i < IO_SIZE_BINS; i++) {
        figures.calls = add_counts(figures.calls, count_of(from->sizes[i]));
        figures.sizes[i] = (double)count_of(from->sizes[i]);
    }
    figures.jumps = count_of(from->jumps) < figures.calls ? count_of(from->jumps) : figures.calls;
    return figures;
}

static struct io_figures figures_of(const struct sealed_process *p, const struct io_tally *tally)
{
    return (struct io_figures){
        .read = transfers_of(p, &tally->read),
        .write = transfers_of(p, &tally->write),
        .opens = count_of(tally->opens),
        .failed_lookups = count_of(tally->failed_lookups),
        .other_calls = count_of(tally->others),
        .metadata_ns = nanoseconds(p, tally->other_ticks),
        .failed_ns = nanoseconds(p, tally->failed_ticks),
        .syncs = count_of(tally->syncs),
        .sync_ns = nanoseconds(p, tally->sync_ticks),
        .synced_writes = count_of(tally->synced_writes),
        .synced_write_ns = nanoseconds(p, tally->synced_write_ticks),
        .mpi_ns = nanoseconds(p, tally->mpi_ticks),
        .mapped_bytes = count_of(tally->mapped_bytes),
    };
}

static bool is_empty(const struct io_figures *figures)
{
    return !io_calls(figures) && !io_time_ns(figures) && !figures->mapped_bytes;
}

static const struct journal_io_system *system_at(const struct sealed_process *p, uint32_t offset)
{
    return journal_record_at(p->journal, offset, RECORD_IO_SYSTEM);
}

static const struct journal_io_file *file_at(const struct sealed_process *p, uint32_t offset)
{
    return journal_record_at(p->journal, offset, RECORD_IO_FILE);
}

static void add_place(const struct sealed_process *p, uint32_t system_offset, uint32_t region,
                      struct io_figures figures)
{
    const struct journal_io_system *system = system_at(p, system_offset);
    if (is_empty(&figures))
        return;
    char *mount = masked_path(system ? system->mount : "");
    table_append(io_table(p->rank->profile, RANK_IO_TABLE),
                 &(struct rank_io_row){p->rank->row.rank, sealed_row(p, region), mount,
                                       system ? system->type : "", figures});
    free(mount);
}

static void add_file(const struct sealed_process *p, const struct journal_io_file *file,
                     uint32_t region, int64_t longest_ns, struct io_figures figures)
{
    const struct journal_io_system *system = system_at(p, file->system);
    if (!system || !*file->path || is_empty(&figures) || !keeps_paths(p->rank))
        return;
    int64_t row = sealed_row(p, region);
    const char *name =
        row == NOT_KNOWN
            ? ""
            : ((const struct tree_key *)table_row(&p->rank->profile->tree, (size_t)row))->name;
    char *short_name = xstrndup(name, text_whole_bytes(name, REGION_NAME_BYTES));
    bool is_pattern = file->naming != IO_NAMED;
    table_append(io_table(p->rank->profile, FILES_TABLE),
                 &(struct file_row){file->path, system->mount, system->type, is_pattern,
                                    is_pattern ? count_of(file->names) : 1, longest_ns, short_name,
                                    figures});
    free(short_name);
}

/* Whether the process was killed, or is still running, with a thread in that call. */
static bool is_open(const struct sealed_process *p, const struct journal_io_call *call)
{
    uint32_t how = p->journal->header->end.how;
    if (!call->began || (how != ENDING_UNKNOWN && how != ENDING_SIGNAL))
        return false;
    return !call->is_a_childs || !p->rank->input->is_live || process_is_running(call->tid);
}

/* It has time, but no size yet, so it is not among the calls. */
static struct io_figures figures_of_open_call(const struct journal_io_call *call, int64_t time_ns)
{
    struct io_figures figures = {.mpi_ns = call->is_in_mpi ? time_ns : 0};
    if (strstr(call->name, "write"))
        figures.write.time_ns = time_ns;
    else if (strstr(call->name, "read") && !strstr(call->name, "dir") &&
             !strstr(call->name, "link"))
        figures.read.time_ns = time_ns;
    else if (strstr(call->name, "sync"))
        figures.sync_ns = time_ns;
    else
        figures.metadata_ns = time_ns;
    return figures;
}

/* A rank has one: the longest, of the processes that lasted longest. */
static void note_open_call(const struct sealed_process *p, const struct open_call_row *row)
{
    struct table *calls = io_table(p->rank->profile, OPEN_CALLS_TABLE);
    int64_t *end_ns = &state_of(p->rank)->open_call_end_ns;
    double later_s = ((double)p->end_ns - (double)*end_ns) / 1e9;
    if (calls->count && later_s < LEAST_WAIT_S &&
        (later_s < -LEAST_WAIT_S ||
         row->inside_s <= ((struct open_call_row *)calls->rows)->inside_s))
        return;
    table_clear(calls);
    struct open_call_row *kept = table_append(calls, row);
    mask_path(&kept->path);
    mask_path(&kept->mount);
    *end_ns = p->end_ns;
}

static void add_open_call(const struct sealed_process *p, const struct journal_io_call *call)
{
    const struct journal_io_file *file = file_at(p, call->file);
    const struct journal_io_system *system = file ? system_at(p, file->system) : NULL;
    double inside_s = fmin(sealed_seconds(p, p->end - (double)call->began),
                           sealed_seconds(p, p->end - (double)p->journal->header->start_ticks));
    if (system) {
        struct io_figures figures = figures_of_open_call(call, whole_ns(inside_s));
        add_place(p, file->system, call->region, figures);
        add_file(p, file, call->region, whole_ns(inside_s), figures);
    }
    /* Another thread's short call does not tell where the rank is. */
    if (call->tid == p->journal->header->pid || inside_s >= LEAST_WAIT_S)
        note_open_call(p, &(struct open_call_row){p->rank->row.rank, call->name,
                                                  file && keeps_paths(p->rank) ? file->path : "",
                                                  system ? system->mount : "", inside_s,
                                                  call->is_in_mpi != 0});
}

static void add_files(const struct sealed_process *p)
{
    const struct journal_io_file *file;
    for (uint32_t at = 0; (file = journal_next(p->journal, &at, RECORD_IO_FILE));)
        add_file(p, file, file->region, nanoseconds(p, file->longest_ticks),
                 figures_of(p, &file->tally));
    struct table *files = io_table(p->rank->profile, FILES_TABLE);
    if (files->count > MOST_UNFOLDED_FILES)
        files_fold(files, MOST_UNFOLDED_FILES / 2);
}

static void add_process(struct sealed_process *p)
{
    if (!is_wanted(p->rank))
        return;
    const struct journal_io_totals *totals;
    for (uint32_t at = 0; (totals = journal_next(p->journal, &at, RECORD_IO_TOTALS));)
        add_place(p, totals->system, reuses_node_of_record(&p->reuses, totals->region, at),
                  figures_of(p, &totals->tally));
    add_files(p);
    const struct journal_io_call *call;
    for (uint32_t at = 0; (call = journal_next(p->journal, &at, RECORD_IO_CALL));)
        if (is_open(p, call))
            add_open_call(p, call);
    kernel_counts_add(&state_of(p->rank)->kernel, p);
}

/* As in "write /run/out.dat". Returns false if its events are left out. */
static bool name_record(struct making *m, uint32_t offset, const char *call, uint32_t file_offset)
{
    const struct sealed_process *p = m->process;
    struct table *labels = io_table(p->rank->profile, FILE_LABELS_TABLE);
    if (!is_wanted(p->rank) || labels->count >= FILE_CALL_EVENT - 1) {
        tracks_name_record(m, offset, 0);
        return false;
    }
    const struct journal_io_file *file = file_at(p, file_offset);
    const struct journal_io_system *system = file ? system_at(p, file->system) : NULL;
    bool has_path = file && keeps_paths(p->rank);
    char *where = masked_path(has_path ? file->path : system ? system->mount : "");
    char *name = xformat("%s%s%s", call, !*where ? "" : has_path ? " " : " on ", where);
    tracks_name_record(m, offset, FILE_CALL_EVENT | (uint32_t)labels->count);
    table_append(labels, &(struct file_label_row){name});
    free(name);
    free(where);
    return true;
}

static void name_events(struct making *m)
{
    const struct journal_io_label *label;
    for (uint32_t at = 0; (label = journal_next(m->journal, &at, RECORD_IO_LABEL));)
        name_record(m, at, label->name, label->file);
    const struct journal_io_call *call;
    for (uint32_t at = 0; (call = journal_next(m->journal, &at, RECORD_IO_CALL));)
        if (is_open(m->process, call) && !call->is_a_childs &&
            name_record(m, at, call->name, call->file))
            table_append(&m->open_calls,
                         &(struct open_event){call->tid, bounded_time(call->began), at});
}

static size_t most_files(int64_t ranks)
{
    int64_t most = FILES_OF_ALL_RANKS / (ranks > 0 ? ranks : 1);
    return most < FEWEST_RANK_FILES ? FEWEST_RANK_FILES
           : most > MOST_RANK_FILES ? MOST_RANK_FILES
                                    : (size_t)most;
}

static void finish_rank(struct sealed_rank *rank)
{
    const struct rank_state *state = state_of(rank);
    struct table *files = io_table(rank->profile, FILES_TABLE);
    FOR_EACH_ROW (struct file_row, file,
                  files) { /* first, as a pattern could hide a token's shape */
        mask_path(&file->path);
        mask_path(&file->mount);
    }
    files_fold(files, most_files(rank->input->ranks));
    if (((double)rank->end_ns - (double)state->open_call_end_ns) / 1e9 > LEAST_WAIT_S)
        table_clear(io_table(rank->profile, OPEN_CALLS_TABLE)); /* the rank went on without it */
    unseen_add(rank, &state->kernel);
}

const struct source_sealing io_sealing = {.records = records,
                                          .add_process = add_process,
                                          .name_events = name_events,
                                          .finish_rank = finish_rank};
