#include "merge/partial.h"

#include "model/spread.h"
#include "model/warnings.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_METADATA_KEYS = 4096
};

void partial_init(struct partial *partial)
{
    *partial = (struct partial){.launch_rank = INT64_MAX};
    profile_init(&partial->step, LEVEL_STEP);
    partial->tree.tree = &partial->step.tree;
    partial->calls.tree = &partial->step.calls;
    mergers_create(&partial->mergers, &partial->step);
}

void partial_destroy(struct partial *partial)
{
    tree_index_destroy(&partial->tree);
    tree_index_destroy(&partial->calls);
    mergers_destroy(&partial->mergers);
    profile_destroy(&partial->step);
}

static inline void spread_add_rank(struct spread *spread, double seconds, int64_t rank,
                                   bool is_first)
{
    spread_add_ns(spread, whole_ns(seconds), rank, is_first);
}

/* Each returns the row that it added to. */
static int64_t add_row(struct tree_index *index, int64_t parent, const struct merged_row *more)
{
    int64_t at = tree_index_row(index, (struct tree_key){parent, more->key.kind, more->key.name});
    struct merged_row *row = table_row(index->tree, (size_t)at);
    tree_totals_add(&row->totals, &more->totals);
    spread_add(&row->time, &more->time, !row->ranks);
    spread_add(&row->self, &more->self, !row->ranks);
    spread_add(&row->mpi, &more->mpi, !row->ranks);
    spread_add(&row->gpu, &more->gpu, !row->ranks);
    spread_add(&row->compute, &more->compute, !row->ranks);
    row->ranks += more->ranks;
    return at;
}

static int64_t add_row_of_rank(struct tree_index *index, int64_t parent, const struct tree_row *own,
                               double compute_s, int64_t rank)
{
    int64_t at = tree_index_row(index, (struct tree_key){parent, own->key.kind, own->key.name});
    struct merged_row *row = table_row(index->tree, (size_t)at);
    tree_totals_add(&row->totals, &own->totals);
    spread_add_rank(&row->time, own->time_s, rank, !row->ranks);
    spread_add_rank(&row->self, own->self_s, rank, !row->ranks);
    spread_add_rank(&row->mpi, own->mpi_s, rank, !row->ranks);
    spread_add_rank(&row->gpu, own->gpu_s, rank, !row->ranks);
    spread_add_rank(&row->compute, compute_s, rank, !row->ranks);
    row->ranks++;
    return at;
}

static int64_t renumbered(const int64_t *new_rows, int64_t row)
{
    return row == NOT_KNOWN ? NOT_KNOWN : new_rows[row];
}

/* Whether many ranks' rows become one in it. */
static bool is_summed(const struct table_declaration *declared)
{
    return declared->class == TABLE_OF_STEP && declared->fold;
}

static size_t foldable_rows(const struct profile *step)
{
    size_t count = 0;
    FOR_EACH_TABLE (at, step)
        count += is_summed(at.declared) ? at.table->count : 0;
    return count;
}

static int compare_by_rank_and_key(const void *first, const void *second)
{
    const struct metadata_row *a = first, *b = second;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : strcmp(a->key, b->key);
}

/* Keeps the keys of the lowest ranks. Returns the lowest rank that lost one, or NOT_KNOWN. */
static int64_t cut_metadata(struct table *metadata, size_t most)
{
    if (metadata->count <= most)
        return NOT_KNOWN;
    table_sort(metadata, compare_by_rank_and_key);
    int64_t rank = row_rank(table_row(metadata, most));
    while (metadata->count > most)
        row_free_text(metadata->schema, table_row(metadata, --metadata->count));
    metadata_fold(metadata);
    return rank;
}

static void fold_rows(struct profile *step)
{
    FOR_EACH_TABLE (at, step)
        if (is_summed(at.declared))
            at.declared->fold(at.table);
    cut_metadata(&step->metadata, MOST_METADATA_KEYS + 1); /* the last tells that there were more */
}

/* Takes all that is not the tree, given where each of its tree's rows went. */
static void take_tables(struct partial *partial, struct profile *from, const int64_t *new_rows)
{
    struct profile *step = &partial->step;
    int64_t lowest = INT64_MAX;
    FOR_EACH_ROW (const struct rank_row, row, &from->ranks)
        lowest = row->rank < lowest ? row->rank : lowest;
    if (lowest < partial->launch_rank) {
        partial->launch_rank = lowest;
        table_clear(&step->launch);
        table_take(&step->launch, &from->launch);
        table_clear(&step->settings);
        table_take(&step->settings, &from->settings);
    }
    mergers_add(&partial->mergers, from);
    profile_renumber(from, new_rows);
    FOR_EACH_TABLE (at, from)
        if (!at.declared->is_merged_apart)
            table_take(same_table_in(step, at), at.table);
    if (foldable_rows(step) > 2 * partial->folded_rows + 4096) {
        fold_rows(step);
        partial->folded_rows = foldable_rows(step);
    }
}

/* The spread of a call over ranks needs each rank's total over all its regions first. */
static void add_calls_of_rank(struct partial *partial, const struct table *tree, int64_t rank)
{
    struct table calls = {.schema = &tree_schema};
    struct tree_index index = {.tree = &calls};
    FOR_EACH_ROW (const struct tree_row, row, tree) {
        if (row->key.kind == KIND_REGION)
            continue;
        int64_t at =
            tree_index_row(&index, (struct tree_key){NOT_KNOWN, row->key.kind, row->key.name});
        struct tree_row *call = table_row(&calls, (size_t)at);
        tree_totals_add(&call->totals, &row->totals);
        call->time_s += row->time_s;
        call->self_s += row->self_s;
        call->mpi_s += row->mpi_s;
        call->gpu_s += row->gpu_s;
    }
    FOR_EACH_ROW (const struct tree_row, call, &calls)
        add_row_of_rank(&partial->calls, NOT_KNOWN, call, 0, rank);
    tree_index_destroy(&index);
    table_clear(&calls);
}

/* Returns each row's time in the MPI calls that were made directly in it. Free it. */
static double *own_mpi_times(const struct table *tree)
{
    double *times = xcalloc(tree->count, sizeof *times);
    FOR_EACH_ROW (const struct tree_row, row, tree)
        if (row->key.kind == KIND_MPI && row->key.parent != NOT_KNOWN)
            times[row->key.parent] += row->time_s;
    return times;
}

void partial_add_rank(struct partial *partial, struct profile *rank)
{
    int64_t number = row_rank(rank->ranks.rows);
    int64_t *new_rows = xcalloc(rank->tree.count, sizeof *new_rows);
    double *own_mpi_s = own_mpi_times(&rank->tree);
    struct rank_tree_row *kept = table_grow(&partial->step.rank_trees, rank->tree.count);
    for (size_t i = 0; i < rank->tree.count; i++) {
        const struct tree_row *own = table_row(&rank->tree, i);
        double compute_s = own->key.kind == KIND_REGION ? own->self_s - own_mpi_s[i] : 0;
        new_rows[i] = add_row_of_rank(&partial->tree, renumbered(new_rows, own->key.parent), own,
                                      compute_s, number);
        kept[i] = (struct rank_tree_row){number,      new_rows[i], own->totals, own->time_s,
                                         own->self_s, own->mpi_s,  own->gpu_s};
    }
    add_calls_of_rank(partial, &rank->tree, number);
    take_tables(partial, rank, new_rows);
    free(own_mpi_s);
    free(new_rows);
}

void partial_add_step(struct partial *partial, struct profile *unfinished)
{
    int64_t *new_rows = xcalloc(unfinished->tree.count, sizeof *new_rows);
    for (size_t i = 0; i < unfinished->tree.count; i++) {
        const struct merged_row *row = table_row(&unfinished->tree, i);
        new_rows[i] = add_row(&partial->tree, renumbered(new_rows, row->key.parent), row);
    }
    FOR_EACH_ROW (const struct merged_row, call, &unfinished->calls)
        add_row(&partial->calls, NOT_KNOWN, call);
    take_tables(partial, unfinished, new_rows);
    free(new_rows);
}

static void sort_tree(struct profile *step)
{
    struct table *tree = &step->tree;
    int64_t *order = tree_depth_first(tree, tree_compare_keys);
    int64_t *new_rows = xcalloc(tree->count, sizeof *new_rows);
    struct merged_row *sorted = xcalloc(tree->count, sizeof *sorted);
    for (size_t i = 0; i < tree->count; i++) {
        new_rows[order[i]] = (int64_t)i;
        sorted[i] = *(struct merged_row *)table_row(tree, (size_t)order[i]);
        sorted[i].key.parent = renumbered(new_rows, sorted[i].key.parent);
    }
    free(tree->rows);
    tree->rows = sorted;
    tree->capacity = tree->count;
    profile_renumber(step, new_rows);
    free(new_rows);
    free(order);
}

static void finish_spreads(struct table *table, int64_t measured_ranks)
{
    FOR_EACH_ROW (struct merged_row, row, table) {
        struct spread *spreads[] = {&row->time, &row->self, &row->mpi, &row->gpu, &row->compute};
        for (size_t i = 0; i < LENGTH_OF(spreads); i++)
            spread_finish(spreads[i], row->ranks, measured_ranks);
    }
}

/* By rank, and within a rank as it was: each rank's rows arrive together and in order. */
static int compare_positions(const void *first, const void *second, void *table)
{
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    int order = COMPARE(row_rank(table_row(table, a)), row_rank(table_row(table, b)));
    return order ? order : COMPARE(a, b);
}

static bool is_sorted_by_rank(const struct table *table)
{
    for (size_t i = 1; i < table->count; i++)
        if (row_rank(table_row(table, i)) < row_rank(table_row(table, i - 1)))
            return false;
    return true;
}

static void sort_by_rank(struct table *table)
{
    if (is_sorted_by_rank(table))
        return;
    size_t *order = xcalloc(table->count, sizeof *order), size = table->schema->row_size;
    for (size_t i = 0; i < table->count; i++)
        order[i] = i;
    qsort_r(order, table->count, sizeof *order, compare_positions, table);
    char *sorted = xcalloc(table->count, size);
    for (size_t i = 0; i < table->count; i++)
        memcpy(sorted + i * size, table_row(table, order[i]), size);
    free(table->rows);
    table->rows = sorted;
    table->capacity = table->count;
    free(order);
}

void step_sort_by_rank(struct profile *step)
{
    FOR_EACH_TABLE (at, step)
        if (at.declared->class >= TABLE_OF_RANKS)
            sort_by_rank(at.table);
}

static int compare_warnings(const void *first, const void *second)
{
    const struct warning_row *a = first, *b = second;
    int order = a->rank != b->rank ? COMPARE(a->rank, b->rank) : strcmp(a->text, b->text);
    return order ? order : COMPARE(a->count, b->count);
}

void partial_finish(struct partial *partial)
{
    struct profile *step = &partial->step;
    int64_t measured_ranks = 0;
    FOR_EACH_ROW (const struct rank_row, row, &step->ranks)
        measured_ranks += row->instrumented != 0;

    mergers_finish(&partial->mergers);
    sort_tree(step);
    table_sort(&step->calls, tree_compare_keys);
    finish_spreads(&step->tree, measured_ranks);
    finish_spreads(&step->calls, measured_ranks);
    fold_rows(step);
    int64_t first_cut = cut_metadata(&step->metadata, MOST_METADATA_KEYS);
    if (first_cut != NOT_KNOWN)
        profile_warn(step, first_cut, &gap_metadata_keys_cut, NULL, 1);
    table_sort(&step->warnings, compare_warnings);
    step_sort_by_rank(step);
}
