/* Merges ranks' call paths, and keeps the spread over ranks of every path, caller, function and
 * line. As with merge/partial.h, the order makes no difference. */
#include "model/merging.h"
#include "model/spread.h"
#include "sources/samples/folded_names.h"
#include "sources/samples/limit.h"
#include "sources/samples/refilter.h"
#include "sources/samples/tables.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

struct rank_share {
    int64_t samples, self_ns, total_ns, gpu_ns;
    size_t last_leaf; /* plus one: recursion must not count a sample twice */
};

/* One rank's figures for the rows of one table, until they are added. */
struct pending {
    struct rank_share *shares; /* for each row */
    size_t capacity;
    struct table touched;
};

/* Where the rows of some call paths are in others. Each is found on first use. */
struct path_map {
    const struct call_paths *from;
    struct sample_merge *to;
    int64_t *symbols, *paths; /* each plus one, or 0 */
};

struct sample_merge {
    struct profile *profile;
    struct call_paths *step;
    struct tree_index symbols;
    struct path_index paths, callers, lines;
    struct pending of_symbols, of_paths, of_callers, of_lines;
    struct path_map repointing;
};

static const struct schema row_number_schema = {.row_size = sizeof(int64_t)};

static void start(struct sample_merge *merge, struct profile *profile)
{
    struct call_paths *step = call_paths_in(profile);
    const struct pending none = {.touched.schema = &row_number_schema};
    *merge = (struct sample_merge){profile,
                                   step,
                                   {&step->symbols},
                                   {&step->paths},
                                   {&step->callers},
                                   {&step->lines},
                                   none,
                                   none,
                                   none,
                                   none};
}

static void forget(struct sample_merge *merge)
{
    struct pending *all[] = {&merge->of_symbols, &merge->of_paths, &merge->of_callers,
                             &merge->of_lines};
    for (size_t i = 0; i < LENGTH_OF(all); i++) {
        free(all[i]->shares);
        table_clear(&all[i]->touched);
    }
    tree_index_destroy(&merge->symbols);
    path_index_destroy(&merge->paths);
    path_index_destroy(&merge->callers);
    path_index_destroy(&merge->lines);
    start(merge, merge->profile);
}

static void path_map_init(struct path_map *map, const struct call_paths *from,
                          struct sample_merge *to)
{
    *map = (struct path_map){from, to, xcalloc(from->symbols.count, sizeof(int64_t)),
                             xcalloc(from->paths.count, sizeof(int64_t))};
}

static void path_map_destroy(struct path_map *map)
{
    free(map->symbols);
    free(map->paths);
}

static int64_t map_symbol(struct path_map *map, int64_t row)
{
    if (row == NOT_KNOWN)
        return row;
    if (!map->symbols[row]) {
        struct tree_key key = symbol_at(map->from, row)->key;
        key.parent = map_symbol(map, key.parent);
        map->symbols[row] = tree_index_row(&map->to->symbols, key) + 1;
    }
    return map->symbols[row] - 1;
}

static struct path_key map_key(struct path_map *map, struct path_key key, int64_t parent)
{
    return (struct path_key){parent, map_symbol(map, key.symbol), map_symbol(map, key.file),
                             key.line, key.is_inlined};
}

static int64_t map_path(struct path_map *map, int64_t row)
{
    if (row == NOT_KNOWN)
        return row;
    if (!map->paths[row]) {
        struct path_key key = path_at(&map->from->paths, row)->key;
        map->paths[row] =
            path_index_row(&map->to->paths, map_key(map, key, map_path(map, key.parent))) + 1;
    }
    return map->paths[row] - 1;
}

static void path_map_apply(struct path_map *map, struct table *samples)
{
    FOR_EACH_ROW (struct sample_row, row, samples) {
        row->path = map_path(map, row->path);
        row->file = map_symbol(map, row->file);
    }
}

static void add_share(struct pending *pending, int64_t row, const struct rank_share *leaf,
                      bool is_self)
{
    if ((size_t)row >= pending->capacity) {
        size_t capacity = 2 * (size_t)row + 64;
        pending->shares = xreallocarray(pending->shares, capacity, sizeof *pending->shares);
        memset(pending->shares + pending->capacity, 0,
               (capacity - pending->capacity) * sizeof *pending->shares);
        pending->capacity = capacity;
    }
    struct rank_share *share = &pending->shares[row];
    if (share->last_leaf == leaf->last_leaf)
        return;
    if (!share->last_leaf)
        table_append(&pending->touched, &row);
    share->last_leaf = leaf->last_leaf;
    share->samples = add_counts(share->samples, leaf->samples);
    share->self_ns = add_counts(share->self_ns, is_self ? leaf->total_ns : 0);
    share->total_ns = add_counts(share->total_ns, leaf->total_ns);
    share->gpu_ns = add_counts(share->gpu_ns, leaf->gpu_ns);
}

static struct sample_totals *totals_at(const struct table *rows, int64_t row)
{
    /* Both kinds of row end with them. */
    return (struct sample_totals *)((char *)table_row(rows, (size_t)row + 1) -
                                    sizeof(struct sample_totals));
}

static void add_pending(struct pending *pending, struct table *rows, int64_t rank)
{
    FOR_EACH_ROW (const int64_t, row, &pending->touched) {
        struct rank_share *share = &pending->shares[*row];
        struct sample_totals *totals = totals_at(rows, *row);
        spread_add_ns(&totals->self, share->self_ns, rank, !totals->ranks);
        spread_add_ns(&totals->total, share->total_ns, rank, !totals->ranks);
        spread_add_ns(&totals->gpu, share->gpu_ns, rank, !totals->ranks);
        totals->samples = add_counts(totals->samples, share->samples);
        totals->ranks++;
        *share = (struct rank_share){0};
    }
    pending->touched.count = 0;
}

static void add_to_path(struct sample_merge *merge, int64_t path, struct rank_share leaf,
                        bool is_on_device)
{
    for (int64_t at = path; at != NOT_KNOWN; at = path_at(&merge->step->paths, at)->key.parent) {
        int64_t symbol = path_at(&merge->step->paths, at)->key.symbol;
        int64_t module = symbol_at(merge->step, symbol)->key.parent;
        add_share(&merge->of_paths, at, &leaf, at == path);
        add_share(&merge->of_symbols, symbol, &leaf, at == path);
        if (module != NOT_KNOWN)
            add_share(&merge->of_symbols, module, &leaf, at == path);
        if (is_on_device)
            leaf.samples = 0;
    }
}

static void add_to_callers(struct sample_merge *merge, int64_t path, const struct rank_share *leaf)
{
    struct path_key call = {NOT_KNOWN, .file = NOT_KNOWN, .line = NOT_KNOWN};
    for (int depth = 0; path != NOT_KNOWN && depth < MOST_CALLER_DEPTH; depth++) {
        struct path_key key = path_at(&merge->step->paths, path)->key;
        if (!symbol_is_function(symbol_at(merge->step, key.symbol)->key.kind))
            break;
        call.symbol = key.symbol;
        int64_t row = path_index_row(&merge->callers, call);
        add_share(&merge->of_callers, row, leaf, false);
        call = (struct path_key){row, .file = key.file, .line = key.line,
                                 .is_inlined = key.is_inlined};
        path = key.parent;
    }
}

static void add_to_line(struct sample_merge *merge, const struct sample_row *row, size_t number)
{
    struct path_key key = {NOT_KNOWN, path_at(&merge->step->paths, row->path)->key.symbol,
                           row->file, row->line};
    if (row->file != NOT_KNOWN)
        add_share(&merge->of_lines, path_index_row(&merge->lines, key),
                  &(struct rank_share){row->count, .total_ns = whole_ns(row->time_s),
                                       .last_leaf = number + 1},
                  true);
}

/* Adds all of one rank's `samples`, which refer to `own`, and makes them refer to the step. */
static void add_rank(struct sample_merge *merge, const struct call_paths *own,
                     struct table *samples, bool is_sampled)
{
    if (!samples->count)
        return;
    struct path_map map;
    path_map_init(&map, own, merge);
    path_map_apply(&map, samples);
    path_map_destroy(&map);

    /* The rows of one path lie together, and take one walk to the top. */
    const struct sample_row *rows = samples->rows;
    for (size_t first = 0, next = 0; first < samples->count; first = next) {
        int64_t path = rows[first].path, symbol = path_at(&merge->step->paths, path)->key.symbol;
        bool is_on_device = symbol_runs_on_device(symbol_at(merge->step, symbol)->key.kind);
        struct rank_share leaf = {.last_leaf = first + 1};
        int64_t *time_ns = is_on_device ? &leaf.gpu_ns : &leaf.total_ns;
        for (; next < samples->count && rows[next].path == path; next++) {
            leaf.samples = add_counts(leaf.samples, rows[next].count);
            *time_ns = add_counts(*time_ns, whole_ns(rows[next].time_s));
            add_to_line(merge, &rows[next], next);
        }
        add_to_path(merge, path, leaf, is_on_device);
        if (is_sampled)
            add_to_callers(merge, path, &leaf);
    }
    add_pending(&merge->of_symbols, &merge->step->symbols, rows->rank);
    add_pending(&merge->of_paths, &merge->step->paths, rows->rank);
    add_pending(&merge->of_callers, &merge->step->callers, rows->rank);
    add_pending(&merge->of_lines, &merge->step->lines, rows->rank);
}

static void add_totals(const struct table *rows, int64_t row, const struct sample_totals *more)
{
    struct sample_totals *totals = totals_at(rows, row);
    if (!more->ranks)
        return;
    spread_add(&totals->self, &more->self, !totals->ranks);
    spread_add(&totals->total, &more->total, !totals->ranks);
    spread_add(&totals->gpu, &more->gpu, !totals->ranks);
    totals->samples = add_counts(totals->samples, more->samples);
    totals->ranks += more->ranks;
}

/* `order` lists the rows with each after its parent, or is NULL for the order that they have. */
static void add_path_rows(struct path_map *map, const struct table *from, const int64_t *order,
                          struct path_index *to, int64_t *new_rows)
{
    for (size_t i = 0; i < from->count; i++) {
        int64_t at = order ? order[i] : (int64_t)i;
        const struct path_row *row = path_at(from, at);
        int64_t parent = row->key.parent == NOT_KNOWN ? NOT_KNOWN : new_rows[row->key.parent] - 1;
        new_rows[at] = path_index_row(to, map_key(map, row->key, parent)) + 1;
        add_totals(to->rows, new_rows[at] - 1, &row->totals);
    }
}

/* Returns the rows depth first, with siblings by their keys as the map has them. */
static int64_t *fixed_order(struct path_map *map, const struct table *rows)
{
    static const struct schema key_schema = {.row_size = sizeof(struct path_key)};
    struct table keys = {.schema = &key_schema};
    FOR_EACH_ROW (const struct path_row, row, rows)
        *(struct path_key *)table_grow(&keys, 1) = map_key(map, row->key, row->key.parent);
    int64_t *order = tree_depth_first(&keys, path_compare_keys);
    table_clear(&keys);
    return order;
}

static void add_tables(struct sample_merge *merge, const struct call_paths *other,
                       struct table *samples, bool sorts)
{
    struct path_map map;
    path_map_init(&map, other, merge);
    int64_t *order = sorts ? tree_depth_first(&other->symbols, tree_compare_keys) : NULL;
    for (size_t i = 0; i < other->symbols.count; i++) {
        int64_t at = order ? order[i] : (int64_t)i;
        add_totals(&merge->step->symbols, map_symbol(&map, at), &symbol_at(other, at)->totals);
    }
    free(order);
    const struct table *from[] = {&other->paths, &other->callers, &other->lines};
    struct path_index *to[] = {&merge->paths, &merge->callers, &merge->lines};
    for (size_t i = 0; i < LENGTH_OF(from); i++) {
        int64_t *new_rows = xcalloc(from[i]->count, sizeof *new_rows);
        order = sorts ? fixed_order(&map, from[i]) : NULL;
        add_path_rows(&map, from[i], order, to[i], i ? new_rows : map.paths);
        free(order);
        free(new_rows);
    }
    path_map_apply(&map, samples);
    path_map_destroy(&map);
}

static void add(void *merge, struct profile *more)
{
    if (profile_is_step(more))
        add_tables(merge, call_paths_in(more), samples_table(more), false);
    else
        add_rank(merge, call_paths_in(more), samples_table(more),
                 ((const struct rank_row *)more->ranks.rows)->sample_hz > 0);
}

/* Puts rows in their fixed order, which the samples follow, and computes the statistics. */
static void finish(void *context)
{
    struct sample_merge *merge = context;
    int64_t sampled_ranks = 0, instrumented_ranks = 0;
    FOR_EACH_ROW (const struct rank_row, row, &merge->profile->ranks) {
        sampled_ranks += row->sample_hz > 0;
        instrumented_ranks += row->instrumented != 0;
    }
    int64_t measured_ranks = sampled_ranks ? sampled_ranks : instrumented_ranks;
    struct call_paths *step = merge->step, unsorted = *step;
    forget(merge);
    call_paths_init(step, true);
    add_tables(merge, &unsorted, samples_table(merge->profile), true);
    call_paths_destroy(&unsorted);
    struct table *all[] = {&step->symbols, &step->paths, &step->callers, &step->lines};
    for (size_t i = 0; i < LENGTH_OF(all); i++) {
        for (int64_t row = 0; row < (int64_t)all[i]->count; row++) {
            struct sample_totals *totals = totals_at(all[i], row);
            spread_finish(&totals->self, totals->ranks, measured_ranks);
            spread_finish(&totals->total, totals->ranks, measured_ranks);
            spread_finish(&totals->gpu, totals->ranks, measured_ranks);
        }
    }
}

static void repoint(void *context, const struct profile *from, struct profile *rows)
{
    struct sample_merge *merge = context;
    if (!merge->repointing.from)
        path_map_init(&merge->repointing, call_paths_in(from), merge);
    path_map_apply(&merge->repointing, samples_table(rows));
}

static void *create(struct profile *step)
{
    struct sample_merge *merge = xcalloc(1, sizeof *merge);
    start(merge, step);
    return merge;
}

static void destroy(void *context)
{
    struct sample_merge *merge = context;
    path_map_destroy(&merge->repointing);
    forget(merge);
    free(merge);
}

static void add_filtered_rank(void *merge, const struct profile *whole, struct table *rows)
{
    add_rank(merge, call_paths_in(whole), rows, call_paths_in(whole)->callers.count > 0);
}

/* The selected samples are merged again. They are not kept, since no report reads them. */
static int filter(const struct narrowing *n, struct error *error)
{
    struct sample_merge *merge = create(n->step);
    int result = refilter_ranks(n, samples_table(n->whole), offsetof(struct sample_row, region),
                                add_filtered_rank, merge, error);
    finish(merge);
    destroy(merge);
    return result;
}

static const struct merger merger = {create, destroy, add, finish, repoint};
const struct source_merging samples_merging = {&merger, call_paths_follow_regions, filter,
                                               .name_limit = &call_path_limit};
