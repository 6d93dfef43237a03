/* Turns the loads of a rank's processes into the time that they held the rank up. */
#include "seal/journal/tables.h"
#include "seal/source.h"
#include "sources/imports/tables.h"

#include <math.h>

/* A rank with less has no rows, and a row with a smaller share is one of the others. */
#define LEAST_TOTAL_S 0.05
#define LEAST_NAMED_SHARE 0.01

/* When one journal's loads took place. */
struct period {
    double begin_s, end_s, loading_s;
};

static const struct schema period_schema = {.row_size = sizeof(struct period)};

struct rank_state {
    struct table periods;
    double lifetimes_s; /* of the processes that loaded anything */
};

static struct rank_state *state_of(struct sealed_rank *rank)
{
    struct rank_state *state = source_state(&rank->states, &imports_source, sizeof *state);
    state->periods.schema = &period_schema;
    return state;
}

static bool check(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct import_key *key = &((struct journal_import *)record)->key;
    TERMINATE(key->file);
    TERMINATE(key->statement);
    TERMINATE(key->package);
    return key->kind < IMPORT_KINDS;
}

static const struct record_type records[] = {
    {RECORD_IMPORT, sizeof(struct journal_import), check},
    {0},
};

static int64_t at_least_0(int64_t figure)
{
    return figure > 0 ? figure : 0;
}

static struct import_row row_of(const struct sealed_process *process,
                                const struct journal_import *record)
{
    const struct import_figures *figures = &record->figures;
    double mpi_s = sealed_seconds(process, (double)figures->mpi_ticks);
    double time_s = fmax((double)figures->ns / 1e9 - mpi_s, 0);
    return (struct import_row){
        .kind = record->key.kind,
        .statement = record->key.statement,
        .file = record->key.file,
        .line = record->key.line ? (int64_t)record->key.line : NOT_KNOWN,
        .package = record->key.package,
        .loads = at_least_0(figures->loads),
        .time_ns = whole_ns(time_s),
        .cpu_ns = whole_ns(fmin(fmax((double)figures->cpu_ns / 1e9, 0), time_s)),
        .file_ns = whole_ns(fmin(sealed_seconds(process, (double)figures->file_ticks), time_s)),
        .uncached = at_least_0(figures->uncached),
        .uncached_bytes = at_least_0(figures->uncached_bytes),
    };
}

static double lifetime_s(const struct sealed_process *process, const struct period *period)
{
    const struct journal_header *header = process->journal->header;
    const struct journal_sum *sum = journal_next(process->journal, &(uint32_t){0}, RECORD_SUM);
    if (sum)
        return fmax((double)sum->longest_ns / 1e9 * header->processes, period->loading_s);
    double start_s = fmin((double)header->start_monotonic_ns / 1e9, period->begin_s);
    return fmax((double)process->end_ns / 1e9 - start_s, period->loading_s);
}

static void add_process(struct sealed_process *process)
{
    struct period period = {INFINITY, -INFINITY, 0};
    const struct journal_import *record;
    for (uint32_t at = 0; (record = journal_next(process->journal, &at, RECORD_IMPORT));) {
        struct import_row row = row_of(process, record);
        if (!row.time_ns)
            continue;
        table_append(imports_table(process->rank->profile), &row);
        period.begin_s = fmin(period.begin_s, (double)record->first_ns / 1e9);
        period.end_s = fmax(period.end_s, (double)record->last_ns / 1e9);
        period.loading_s += (double)row.time_ns / 1e9;
    }
    if (period.loading_s > 0 && period.begin_s < period.end_s) {
        struct rank_state *state = state_of(process->rank);
        table_append(&state->periods, &period);
        state->lifetimes_s += lifetime_s(process, &period);
    }
}

static int compare_beginnings(const void *first, const void *second)
{
    return COMPARE(((const struct period *)first)->begin_s,
                   ((const struct period *)second)->begin_s);
}

/* Processes that load side by side hold the rank up once. */
static double held_up_s(struct rank_state *state, double elapsed_s)
{
    table_sort(&state->periods, compare_beginnings);
    struct period joined = {0};
    double held_s = 0, all_s = 0;
    FOR_EACH_ROW (const struct period, period, &state->periods) {
        if (period->begin_s >= joined.end_s) {
            held_s += fmin(joined.loading_s, joined.end_s - joined.begin_s);
            joined = (struct period){period->begin_s, period->end_s, 0};
        }
        joined.end_s = fmax(joined.end_s, period->end_s);
        joined.loading_s += period->loading_s;
        all_s += period->loading_s;
    }
    held_s += fmin(joined.loading_s, joined.end_s - joined.begin_s);
    return state->lifetimes_s > 0 ? fmin(held_s, all_s * elapsed_s / state->lifetimes_s) : 0;
}

static void scale(int64_t *ns, double factor)
{
    *ns = whole_ns((double)*ns / 1e9 * factor);
}

/* The rows are in the order of their statements. */
static double statement_ns(const struct table *rows, size_t first)
{
    double sum_ns = 0;
    for (size_t i = first;
         i < rows->count && !imports_compare_statements(table_row(rows, first), table_row(rows, i));
         i++)
        sum_ns += (double)((const struct import_row *)table_row(rows, i))->time_ns;
    return sum_ns;
}

/* A statement keeps the time of its slight packages, unless it is slight itself. */
static void keep_costly(struct table *kept, const struct table *all, double held_s)
{
    double all_ns = 0, own_ns = 0;
    FOR_EACH_ROW (const struct import_row, row, all)
        all_ns += (double)row->time_ns;
    double factor = fmin(held_s * 1e9 / all_ns, 1), least_ns = LEAST_NAMED_SHARE * all_ns;
    for (size_t i = 0; i < all->count; i++) {
        struct import_row row = *(const struct import_row *)table_row(all, i);
        if (!i || imports_compare_statements(table_row(all, i - 1), &row))
            own_ns = statement_ns(all, i);
        if ((double)row.time_ns < least_ns)
            row.package = "";
        if (own_ns < least_ns) {
            row.kind = IMPORT_OF_OTHERS;
            row.statement = row.file = "";
            row.line = NOT_KNOWN;
        }
        scale(&row.time_ns, factor);
        scale(&row.cpu_ns, factor);
        scale(&row.file_ns, factor);
        table_append(kept, &row);
    }
}

static void finish_rank(struct sealed_rank *rank)
{
    struct rank_state *state = state_of(rank);
    double held_s = held_up_s(state, ((double)rank->end_ns - (double)rank->start_ns) / 1e9);
    table_clear(&state->periods);
    struct table *rows = imports_table(rank->profile), all = *rows;
    *rows = (struct table){all.schema};
    imports_fold(&all);
    if (held_s >= LEAST_TOTAL_S)
        keep_costly(rows, &all, held_s);
    table_clear(&all);
    imports_fold(rows);
    FOR_EACH_ROW (struct import_row, row, rows)
        row->ranks = 1;
}

const struct source_sealing imports_sealing = {
    .records = records,
    .add_process = add_process,
    .finish_rank = finish_rank,
};
