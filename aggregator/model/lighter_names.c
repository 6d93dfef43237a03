#include "model/lighter_names.h"

#include "journal/layout.h"
#include "model/merging.h"
#include "model/warnings.h"
#include "util/alloc.h"

#include <stdlib.h>

static void add_figures(struct table *folded, const struct table *tree, const int64_t *new_rows)
{
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_row *more = table_row(tree, i);
        struct tree_row *row = table_row(folded, (size_t)new_rows[i]);
        tree_totals_add(&row->totals, &more->totals);
        row->time_s += more->time_s;
        row->self_s += more->self_s;
        row->mpi_s += more->mpi_s;
        row->gpu_s += more->gpu_s;
    }
}

static void fold_tree(struct profile *rank, const struct heaviest *heaviest)
{
    struct table folded = {.schema = &tree_schema};
    int64_t *new_rows = heaviest_fold(heaviest, &rank->tree, &folded);
    add_figures(&folded, &rank->tree, new_rows);
    table_clear(&rank->tree);
    rank->tree = folded;
    profile_renumber(rank, new_rows);
    free(new_rows);
    SOURCES_CALL(merging, follow_folded_names, rank);
    rank_fold_tables(rank);
}

bool step_passes_name_limit(struct profile *step, bool has_all_ranks)
{
    for (size_t i = 0; i < source_count; i++) {
        const struct name_limit *limit = SOURCE_HOOK(i, merging, name_limit);
        if (limit && limit->is_passed(step, has_all_ranks))
            return true;
    }
    return false;
}

static struct table weighed_names(const struct profile *rank, size_t source)
{
    static const struct schema schema = {.row_size = sizeof(struct weighed_name)};
    struct table names = {&schema};
    const struct name_limit *limit = SOURCE_HOOK(source, merging, name_limit);
    if (limit)
        limit->weigh(rank, &names);
    return names;
}

void rank_weigh(const struct profile *rank, struct heaviest *heaviest)
{
    heaviest_weigh(heaviest, &rank->tree);
    for (size_t i = 0; i < source_count; i++) {
        struct table names = weighed_names(rank, i);
        heaviest_weigh_names(heaviest, &names);
        table_clear(&names);
    }
}

void rank_list(const struct profile *rank, struct heaviest *heaviest)
{
    heaviest_list(heaviest, &rank->tree, NULL);
    for (size_t i = 0; i < source_count; i++) {
        struct table names = weighed_names(rank, i);
        heaviest_list_names(heaviest, all_sources[i], &names);
        table_clear(&names);
    }
}

void rank_fold(struct profile *rank, const struct heaviest *heaviest)
{
    for (size_t i = 0; i < source_count; i++) {
        const struct name_limit *limit = SOURCE_HOOK(i, merging, name_limit);
        if (limit)
            limit->keep(rank, heaviest);
    }
    fold_tree(rank, heaviest);
}

void rank_fold_if_large(struct profile *rank)
{
    const struct table *tree = &rank->tree;
    if (tree->count <= MOST_NAMED_REGIONS ||
        tree_count_named(tree, KIND_REGION) <= MOST_NAMED_REGIONS)
        return;
    /* Where a rank stopped matters, however briefly it was there. */
    bool *is_open = xcalloc(tree->count, sizeof *is_open);
    FOR_EACH_ROW (const struct thread_row, thread, &rank->threads)
        for (int64_t at = thread->inside; at != NOT_KNOWN;
             at = ((const struct tree_key *)table_row(tree, (size_t)at))->parent)
            is_open[at] = true;
    struct heaviest heaviest;
    heaviest_init(&heaviest);
    heaviest_list(&heaviest, tree, is_open);
    heaviest_finish(&heaviest);
    fold_tree(rank, &heaviest);
    heaviest_destroy(&heaviest);
    free(is_open);
}

void rank_warn_of_folding(struct profile *rank)
{
    static const struct gap *const gaps[] = {
        [KIND_REGION] = &gap_regions_folded, [KIND_KERNEL] = &gap_kernels_folded};
    int64_t calls[LENGTH_OF(gaps)] = {0};
    FOR_EACH_ROW (const struct tree_row, row, &rank->tree)
        if (tree_key_is_folded(&row->key))
            calls[row->key.kind] = add_counts(calls[row->key.kind], row->totals.calls);
    for (size_t kind = 0; kind < LENGTH_OF(gaps); kind++)
        profile_warn(rank, row_rank(rank->ranks.rows), gaps[kind], NULL, calls[kind]);
}
