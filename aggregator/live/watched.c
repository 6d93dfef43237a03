#include "live/watched.h"

#include "journal/environment.h"
#include "journal/ticks.h"
#include "seal/journal/running.h"
#include "sources/series/seal.h"
#include "spool/liveness.h"
#include "spool/manifest.h"
#include "util/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GLANCES_IN_LISTING 4

/* A task's own process, or one that an mpirun has started. */
struct rank {
    struct process_tree tree;
    double totals[FIRST_PEAK_METRIC]; /* at the end of the last interval */
    struct series *series;
    struct series_file *file;
};

struct open_journal {
    int64_t pid;
    struct journal_view view;
};

static const struct schema rank_rows = {.row_size = sizeof(struct rank)},
                           journal_rows = {.row_size = sizeof(struct open_journal)};

void watched_init(struct watched *w, const char *spool, const char *powercap)
{
    *w = (struct watched){spool, .ranks = {&rank_rows}, .journals = {&journal_rows}};
    node_meter_open(&w->node, powercap);
    glances_init(&w->glances, spool);
}

static void rank_destroy(struct rank *rank)
{
    process_tree_destroy(&rank->tree);
    series_file_close(rank->file);
    free(rank->series);
}

void watched_destroy(struct watched *w)
{
    FOR_EACH_ROW (struct rank, rank, &w->ranks)
        rank_destroy(rank);
    FOR_EACH_ROW (struct open_journal, journal, &w->journals)
        journal_view_close(&journal->view);
    table_clear(&w->ranks);
    table_clear(&w->journals);
    names_destroy(&w->seen);
    node_meter_close(&w->node);
    glances_destroy(&w->glances);
}

void watched_forget_files(struct watched *w)
{
    FOR_EACH_ROW (struct rank, rank, &w->ranks) {
        series_file_close(rank->file);
        rank->file = NULL;
    }
}

static void add_rank(struct watched *w, int64_t pid, int64_t start_ns)
{
    FOR_EACH_ROW (const struct rank, rank, &w->ranks)
        if (rank->tree.root == pid)
            return;
    struct rank rank = {.series = xcalloc(1, sizeof *rank.series)};
    process_tree_init(&rank.tree, pid);
    rank.series->start_ns = start_ns;
    rank.totals[METRIC_ENERGY] = w->node.joules;
    table_append(&w->ranks, &rank);
}

/* Returns false if it is to be looked at again. */
static bool take_in(struct watched *w, const char *name)
{
    struct task_exit task;
    struct open_journal journal;
    if (task_note_parse(name, &task)) {
        add_rank(w, task.pid, task.monotonic_ns);
    } else if (strstr(name, JOURNAL_SUFFIX)) {
        if (!journal_view_open(&journal.view, w->spool, name))
            return false;
        const struct journal_header *header = journal.view.header;
        journal.pid = header->pid;
        if (header->identity.is_first && !header->end.how && outside_can_see(header))
            add_rank(w, journal.pid, header->start_monotonic_ns);
        table_append(&w->journals, &journal);
    }
    return true;
}

static void find_ranks(struct watched *w)
{
    struct names names, seen = {0};
    folder_list(w->spool, "", "", &names);
    for (size_t i = 0; i < names.count; i++)
        if (sorted_names_contain(&w->seen, names.items[i]) || take_in(w, names.items[i]))
            names_add(&seen, xstrdup(names.items[i]));
    names_destroy(&names);
    names_destroy(&w->seen);
    names_sort(&seen);
    w->seen = seen;
}

/* After an exec, the same name is another file. */
static void refresh(const struct watched *w, struct open_journal *journal)
{
    if (journal->view.header && !journal_view_is_outgrown(&journal->view) &&
        journal->view.header->end.how != ENDING_EXEC)
        return;
    char *name = xformat("%" PRId64 JOURNAL_SUFFIX, journal->pid);
    journal_view_close(&journal->view);
    journal_view_open(&journal->view, w->spool, name);
    free(name);
}

static void add_pulse(struct watched *w, struct rank *rank)
{
    struct journal_view *best = NULL;
    FOR_EACH_ROW (struct open_journal, journal, &w->journals)
        if (journal->view.header && process_tree_has(&rank->tree, journal->pid) &&
            (!best || (journal->view.header->mpi_begin && !best->header->mpi_begin)))
            best = &journal->view;
    struct pulse *pulses = rank->series->pulses;
    memmove(pulses + 1, pulses, (RECENT_PULSES - 1) * sizeof *pulses);
    *pulses = (struct pulse){rank->tree.root, clock_ns(CLOCK_MONOTONIC), NAN, NAN,
                             rank->tree.values[METRIC_CPU]};
    if (best)
        journal_view_pulse(best, pulses);
}

static void add_interval(struct watched *w, struct rank *rank)
{
    struct series *series = rank->series;
    struct series_row row = {.from_s =
                                 series->bin_count ? series->bins[series->bin_count - 1].to_s : 0,
                             .to_s = (double)(clock_ns(CLOCK_MONOTONIC) - series->start_ns) / 1e9};
    memcpy(row.values, rank->tree.values, sizeof row.values);
    row.values[METRIC_ENERGY] = w->node.joules;
    row.values[METRIC_FREQUENCY] = node_meter_hz(&w->node, rank->tree.cpu);
    row.values[METRIC_GPU_MEMORY] = row.values[METRIC_GPU_USE] = NAN;
    if (w->gpus)
        gpu_meter_share(w->gpus, &rank->tree, row.values);
    for (int metric = 0; metric < FIRST_PEAK_METRIC; metric++) {
        double total = row.values[metric];
        if (isnan(total))
            continue;
        row.values[metric] =
            fmax(total - rank->totals[metric], 0); /* an orphan takes its part away */
        rank->totals[metric] = total;
    }
    if (row.to_s > row.from_s)
        series_add(series, &row);
}

static bool sample_rank(struct watched *w, struct rank *rank, const int64_t *roots, size_t count)
{
    if (!process_tree_read(&rank->tree, roots, count))
        return false;
    add_interval(w, rank);
    add_pulse(w, rank);
    glances_note_tree(&w->glances, rank->tree.root, rank->tree.values[METRIC_CPU]);
    if (rank->file || (rank->file = series_file_create(w->spool, rank->tree.root)))
        series_file_write(rank->file, rank->series);
    w->resident_bytes += rank->tree.values[METRIC_RESIDENT];
    w->least_bin_s = fmin(w->least_bin_s, rank->series->least_bin_s);
    return true;
}

static void sample_ranks(struct watched *w)
{
    struct rank *ranks = w->ranks.rows;
    size_t count = w->ranks.count;
    int64_t *roots = xcalloc(count, sizeof *roots);
    for (size_t i = 0; i < count; i++)
        roots[i] = ranks[i].tree.root;
    qsort(roots, count, sizeof *roots, compare_integers);
    w->resident_bytes = 0;
    w->least_bin_s = count ? INFINITY : 0;
    w->ranks.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (sample_rank(w, &ranks[i], roots, count))
            ranks[w->ranks.count++] = ranks[i];
        else
            rank_destroy(&ranks[i]);
    }
    free(roots);
}

static bool is_running(const struct watched *w, int64_t pid)
{
    FOR_EACH_ROW (const struct rank, rank, &w->ranks)
        if (process_tree_has(&rank->tree, pid))
            return true;
    return false;
}

static void drop_ended_journals(struct watched *w)
{
    struct open_journal *journals = w->journals.rows;
    size_t count = w->journals.count;
    w->journals.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_running(w, journals[i].pid))
            journals[w->journals.count++] = journals[i];
        else
            journal_view_close(&journals[i].view);
    }
}

void watched_sample(struct watched *w)
{
    find_ranks(w);
    FOR_EACH_ROW (struct open_journal, journal, &w->journals)
        refresh(w, journal);
    node_meter_read(&w->node);
    if (w->gpus)
        gpu_meter_read(w->gpus);
    sample_ranks(w);
    drop_ended_journals(w);
}

static bool has_ended(const struct journal_header *header)
{
    return header && (header->processes ||
                      (header->end.how != ENDING_UNKNOWN && header->end.how != ENDING_EXEC));
}

double watched_glance(struct watched *w)
{
    glances_begin(&w->glances);
    double now_s = (double)w->glances.now_ns / 1e9;
    if (now_s >= w->next_listing_s || !w->journals.count) {
        find_ranks(w);
        w->next_listing_s =
            now_s + GLANCES_IN_LISTING * (double)(w->glances.due_ns - w->glances.before_ns) / 1e9;
    }
    struct open_journal *journals = w->journals.rows;
    size_t count = w->journals.count;
    w->journals.count = 0;
    for (size_t i = 0; i < count; i++) {
        refresh(w, &journals[i]);
        if (journals[i].view.header)
            glance_at(&w->glances, journals[i].view.header);
        if (has_ended(journals[i].view.header) ||
            (!journals[i].view.header && !process_is_running(journals[i].pid)))
            journal_view_close(&journals[i].view);
        else
            journals[w->journals.count++] = journals[i];
    }
    return glances_end(&w->glances);
}
