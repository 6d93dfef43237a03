#include "model/lighter_names.h"

#include "journal/layout.h"
#include "sources/gpu/tables.h"
#include "sources/openmp/seal.h"
#include "util/alloc.h"
#include "util/text.h"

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

void rank_drop_folded_loops(struct profile *rank)
{
    size_t kept = 0;
    FOR_EACH_ROW (const struct loop_row, loop, &rank->loops)
        if (!tree_key_is_folded(table_row(&rank->tree, (size_t)loop->node)))
            ((struct loop_row *)rank->loops.rows)[kept++] = *loop;
    rank->loops.count = kept;
}

static void fold_rows(struct profile *rank)
{
    sizes_fold(&rank->sizes);
    streams_fold(&rank->gpu_streams);
    durations_fold(&rank->gpu_durations);
    rank_drop_folded_loops(rank);
    loops_fold(&rank->loops);
    teams_finish_rank(&rank->teams);
    counters_fold(&rank->counters);
    samples_fold(&rank->samples);
    work_fold_in_rank(&rank->work);
    declared_fold(&rank->declared);
    FOR_EACH_ROW (struct declared_row, row, &rank->declared)
        row->ranks = 1;
}

/* Call paths begin with the names of regions, and so are made again from the folded tree. */
struct repathing {
    const struct table *tree;
    struct call_paths old;
    struct tree_index symbols;
    struct path_index paths;
};

static int64_t copy_symbol(struct repathing *r, int64_t symbol)
{
    if (symbol == NOT_KNOWN)
        return NOT_KNOWN;
    struct tree_key key = symbol_at(&r->old, symbol)->key;
    key.parent = copy_symbol(r, key.parent);
    return tree_index_row(&r->symbols, key);
}

/* A path shows its parallel regions itself. */
static int64_t path_of_region(struct repathing *r, int64_t region)
{
    const char *names[MOST_TREE_DEPTH];
    int64_t path = NOT_KNOWN;
    for (size_t i = 0, depth = tree_path(r->tree, region, names); i < depth; i++) {
        if (text_starts_with(names[i], "omp:"))
            continue;
        int64_t symbol =
            tree_index_row(&r->symbols, (struct tree_key){NOT_KNOWN, SYMBOL_REGION, names[i]});
        path = path_index_row(&r->paths, (struct path_key){path, symbol, NOT_KNOWN, NOT_KNOWN});
    }
    return path;
}

static int64_t copy_path(struct repathing *r, int64_t path, int64_t region)
{
    if (path == NOT_KNOWN)
        return NOT_KNOWN;
    struct path_key key = path_at(&r->old.paths, path)->key;
    if (symbol_at(&r->old, key.symbol)->key.kind == SYMBOL_REGION) {
        int64_t of_region = path_of_region(r, region);
        if (of_region != NOT_KNOWN)
            return of_region;
    }
    key.parent = copy_path(r, key.parent, region);
    key.symbol = copy_symbol(r, key.symbol);
    key.file = copy_symbol(r, key.file);
    return path_index_row(&r->paths, key);
}

static void fold_call_paths(struct profile *rank)
{
    struct call_paths *fresh = &rank->call_paths;
    struct repathing r = {&rank->tree, *fresh, {&fresh->symbols}, {&fresh->paths}};
    call_paths_init(fresh, false);
    FOR_EACH_ROW (struct sample_row, row, &rank->samples) {
        row->path = copy_path(&r, row->path, row->region);
        row->file = copy_symbol(&r, row->file);
    }
    tree_index_destroy(&r.symbols);
    path_index_destroy(&r.paths);
    call_paths_destroy(&r.old);
}

void rank_fold(struct profile *rank, const struct heaviest *heaviest)
{
    struct table folded = {.schema = &tree_schema};
    int64_t *new_rows = heaviest_fold(heaviest, &rank->tree, &folded);
    add_figures(&folded, &rank->tree, new_rows);
    table_clear(&rank->tree);
    rank->tree = folded;
    profile_renumber(rank, new_rows);
    free(new_rows);
    fold_call_paths(rank);
    fold_rows(rank);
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
    rank_fold(rank, &heaviest);
    heaviest_destroy(&heaviest);
    free(is_open);
}

void rank_warn_of_folding(struct profile *rank)
{
    static const char *const sentences[] = {
        [KIND_REGION] =
            "there were too many region names to keep (do they hold numbers or ids?), so "
            "a visit to one with little time was added to \"" FOLDED_REGIONS "\"",
        [KIND_KERNEL] = "there were too many kernel names to keep, so a launch was added to "
                        "\"" FOLDED_KERNELS "\"",
    };
    int64_t calls[LENGTH_OF(sentences)] = {0};
    FOR_EACH_ROW (const struct tree_row, row, &rank->tree)
        if (tree_key_is_folded(&row->key))
            calls[row->key.kind] = add_counts(calls[row->key.kind], row->totals.calls);
    for (size_t kind = 0; kind < LENGTH_OF(sentences); kind++)
        if (calls[kind])
            profile_warn(rank, row_rank(rank->ranks.rows), sentences[kind], calls[kind]);
}
