#include "model/heaviest.h"

#include "journal/layout.h"
#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    SKETCH_ROWS = 4,
    SKETCH_BITS = 16, /* each row takes as many of a path's hash */
    /* How far above a region a folded one may be, for the region to keep its name inside it. */
    MOST_LEVELS_INSIDE = 3,
};

static const size_t list_sizes[HEAVY_OF_SOURCES] = {
    [HEAVY_PATHS] = MOST_NAMED_REGIONS - MOST_NAMED_REGIONS / 10,
    [HEAVY_INSIDE_FOLDED] = MOST_NAMED_REGIONS / 10,
    [HEAVY_KERNELS] = MOST_NAMED_KERNELS,
};

static size_t list_size(int list)
{
    return list < HEAVY_OF_SOURCES ? list_sizes[list] : MOST_NAMES_OF_A_SOURCE;
}

struct candidate {
    uint64_t hash;
    int64_t ns, depth; /* a parent has no less time than its child, and so comes first */
};

static const struct schema sum_schema = {.row_size = sizeof(int64_t)},
                           candidate_schema = {.row_size = sizeof(struct candidate)};

static const char *folded_name(int64_t kind)
{
    return kind == KIND_REGION ? FOLDED_REGIONS : kind == KIND_KERNEL ? FOLDED_KERNELS : NULL;
}

bool tree_key_is_folded(const struct tree_key *key)
{
    const char *name = folded_name(key->kind);
    return name && *key->name == *name && strcmp(key->name, name) == 0;
}

size_t tree_count_named(const struct table *tree, enum tree_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = table_row(tree, i);
        count += key->kind == kind && !tree_key_is_folded(key);
    }
    return count;
}

void heaviest_init(struct heaviest *heaviest)
{
    *heaviest = (struct heaviest){.sums.schema = &sum_schema};
    for (int list = 0; list < HEAVY_LISTS; list++)
        heaviest->lists[list].schema = &candidate_schema;
}

void heaviest_destroy(struct heaviest *heaviest)
{
    table_clear(&heaviest->sums);
    for (int list = 0; list < HEAVY_LISTS; list++)
        table_clear(&heaviest->lists[list]);
}

/* With the finalizer of SplitMix64. A kernel's name has no path, so it goes on from 0. */
uint64_t name_hash(uint64_t so_far, int64_t number, const char *text)
{
    uint64_t hash = so_far * UINT64_C(0x9e3779b97f4a7c15) + text_hash(text) + (uint64_t)number;
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

/* Of one row of a tree. */
struct place {
    /* [0] is of its path; [n] of that path with the region n - 1 levels up folded, or 0. */
    uint64_t hashes[MOST_LEVELS_INSIDE + 2];
    int64_t ns, depth;
};

/* Other threads, detached ranges and kernels can take longer than the region around them. */
static struct place *places_of(const struct table *tree)
{
    struct place *places = xcalloc(tree->count, sizeof *places);
    const struct tree_row *rows = tree->rows;
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = &rows[i].key;
        struct place above = {0}, *place = &places[i];
        if (key->parent != NOT_KNOWN && key->kind != KIND_KERNEL)
            above = places[key->parent];
        *place = (struct place){{name_hash(above.hashes[0], key->kind, key->name)},
                                whole_ns(rows[i].time_s),
                                above.depth + 1};
        if (key->kind == KIND_REGION && !tree_key_is_folded(key))
            place->hashes[1] = name_hash(above.hashes[0], KIND_REGION, FOLDED_REGIONS);
        for (int up = 1; up <= MOST_LEVELS_INSIDE; up++)
            if (above.hashes[up])
                place->hashes[up + 1] = name_hash(above.hashes[up], key->kind, key->name);
    }
    for (size_t i = tree->count; i--;) /* children before their parents */
        if (rows[i].key.parent != NOT_KNOWN && places[i].ns > places[rows[i].key.parent].ns)
            places[rows[i].key.parent].ns = places[i].ns;
    return places;
}

/* Returns HEAVY_LISTS if that one of the row's hashes is no candidate. */
static enum heavy_list list_of(const struct tree_key *key, const struct place *place, size_t nth)
{
    if (!folded_name(key->kind) || tree_key_is_folded(key) || nth == 1 || !place->hashes[nth])
        return HEAVY_LISTS;
    return key->kind == KIND_KERNEL ? HEAVY_KERNELS : nth ? HEAVY_INSIDE_FOLDED : HEAVY_PATHS;
}

static int64_t *cell_of(const struct heaviest *heaviest, uint64_t hash, size_t row)
{
    return table_row(&heaviest->sums,
                     row << SKETCH_BITS | (hash >> row * SKETCH_BITS) % (1U << SKETCH_BITS));
}

static void start_sums(struct heaviest *heaviest)
{
    if (!heaviest->sums.count)
        table_grow(&heaviest->sums, SKETCH_ROWS << SKETCH_BITS);
}

static void add_to_sum(struct heaviest *heaviest, uint64_t hash, int64_t ns)
{
    for (size_t row = 0; row < SKETCH_ROWS; row++)
        *cell_of(heaviest, hash, row) = add_counts(*cell_of(heaviest, hash, row), ns);
}

static int64_t sum_of(const struct heaviest *heaviest, uint64_t hash)
{
    int64_t least = INT64_MAX;
    for (size_t row = 0; row < SKETCH_ROWS; row++)
        if (*cell_of(heaviest, hash, row) < least)
            least = *cell_of(heaviest, hash, row);
    return least;
}

void heaviest_weigh(struct heaviest *heaviest, const struct table *tree)
{
    struct place *places = places_of(tree);
    start_sums(heaviest);
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = table_row(tree, i);
        for (size_t nth = 0; nth < LENGTH_OF(places->hashes); nth++)
            if (list_of(key, &places[i], nth) != HEAVY_LISTS)
                add_to_sum(heaviest, places[i].hashes[nth], places[i].ns);
    }
    free(places);
}

void heaviest_add_sums(struct heaviest *heaviest, const struct table *sums)
{
    start_sums(heaviest);
    int64_t *own = heaviest->sums.rows;
    FOR_EACH_ROW (const int64_t, more, sums) {
        *own = add_counts(*own, *more);
        own++;
    }
}

static int compare_hashes(const void *first, const void *second)
{
    return COMPARE(((const struct candidate *)first)->hash,
                   ((const struct candidate *)second)->hash);
}

static int compare_weights(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return a->ns != b->ns         ? COMPARE(b->ns, a->ns)
           : a->depth != b->depth ? COMPARE(a->depth, b->depth)
                                  : compare_hashes(a, b);
}

/* The heavier of two stays, so the result does not depend on when a list is cut. */
static bool fold_candidate(void *kept, const void *next)
{
    if (compare_hashes(kept, next) != 0)
        return false;
    if (compare_weights(next, kept) < 0)
        *(struct candidate *)kept = *(const struct candidate *)next;
    return true;
}

static void cut_list(struct table *list, size_t size)
{
    table_fold(list, compare_hashes, fold_candidate);
    if (list->count <= size)
        return;
    table_sort(list, compare_weights);
    list->count = size;
    table_sort(list, compare_hashes);
}

static void cut_long_lists(struct heaviest *heaviest)
{
    for (int list = 0; list < HEAVY_LISTS; list++)
        if (heaviest->lists[list].count > 4 * list_sizes[HEAVY_PATHS])
            cut_list(&heaviest->lists[list], list_size(list));
}

static enum heavy_list list_of_source(const struct source *source)
{
    return HEAVY_OF_SOURCES + source_index(source);
}

/* A sketch's errors must not lift a region above its parent. */
static void take_sums(const struct heaviest *heaviest, const struct table *tree,
                      struct place *places)
{
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = table_row(tree, i);
        bool has_sum = list_of(key, &places[i], 0) != HEAVY_LISTS;
        places[i].ns = has_sum ? sum_of(heaviest, places[i].hashes[0]) : INT64_MAX;
        if (key->parent != NOT_KNOWN && key->kind != KIND_KERNEL &&
            places[key->parent].ns < places[i].ns)
            places[i].ns = places[key->parent].ns;
    }
}

void heaviest_list(struct heaviest *heaviest, const struct table *tree, const bool *favoured)
{
    struct place *places = places_of(tree);
    if (heaviest->sums.count)
        take_sums(heaviest, tree, places);
    for (size_t i = 0; i < tree->count; i++) {
        for (size_t nth = 0; nth < LENGTH_OF(places->hashes); nth++) {
            enum heavy_list list = list_of(table_row(tree, i), &places[i], nth);
            if (list == HEAVY_LISTS)
                continue;
            struct candidate candidate = {places[i].hashes[nth], places[i].ns, places[i].depth};
            if (nth && heaviest->sums.count)
                candidate.ns = sum_of(heaviest, candidate.hash);
            if (!nth && favoured && favoured[i])
                candidate.ns = INT64_MAX;
            table_append(&heaviest->lists[list], &candidate);
        }
    }
    free(places);
    cut_long_lists(heaviest);
}

void heaviest_weigh_names(struct heaviest *heaviest, const struct table *names)
{
    start_sums(heaviest);
    FOR_EACH_ROW (const struct weighed_name, name, names)
        add_to_sum(heaviest, name->hash, name->ns);
}

void heaviest_list_names(struct heaviest *heaviest, const struct source *source,
                         const struct table *names)
{
    FOR_EACH_ROW (const struct weighed_name, name, names)
        table_append(&heaviest->lists[list_of_source(source)],
                     &(struct candidate){
                         name->hash, name->is_favoured ? INT64_MAX : sum_of(heaviest, name->hash)});
    cut_long_lists(heaviest);
}

void heaviest_finish(struct heaviest *heaviest)
{
    for (int list = 0; list < HEAVY_LISTS; list++)
        cut_list(&heaviest->lists[list], list_size(list));
}

static bool is_listed(const struct heaviest *heaviest, enum heavy_list list, uint64_t hash)
{
    const struct table *rows = &heaviest->lists[list];
    return rows->count && bsearch(&(struct candidate){hash}, rows->rows, rows->count,
                                  sizeof(struct candidate), compare_hashes);
}

bool heaviest_keeps(const struct heaviest *heaviest, const struct source *source, uint64_t hash)
{
    return is_listed(heaviest, list_of_source(source), hash);
}

static bool keeps_name(const struct heaviest *heaviest, uint64_t above, const struct tree_key *key)
{
    if (key->kind == KIND_KERNEL)
        return is_listed(heaviest, HEAVY_KERNELS, name_hash(0, key->kind, key->name));
    uint64_t hash = name_hash(above, key->kind, key->name);
    return key->kind != KIND_REGION || is_listed(heaviest, HEAVY_PATHS, hash) ||
           is_listed(heaviest, HEAVY_INSIDE_FOLDED, hash);
}

int64_t *heaviest_fold(const struct heaviest *heaviest, const struct table *tree,
                       struct table *folded)
{
    struct tree_index index = {.tree = folded};
    int64_t *new_rows = xcalloc(tree->count, sizeof *new_rows);
    uint64_t *new_hashes = xcalloc(tree->count, sizeof *new_hashes);
    for (size_t i = 0; i < tree->count; i++) {
        struct tree_key key = *(const struct tree_key *)table_row(tree, i);
        uint64_t above = key.parent == NOT_KNOWN ? 0 : new_hashes[key.parent];
        if (!keeps_name(heaviest, above, &key))
            key.name = folded_name(key.kind);
        new_hashes[i] = name_hash(above, key.kind, key.name);
        key.parent = key.parent == NOT_KNOWN ? NOT_KNOWN : new_rows[key.parent];
        new_rows[i] = tree_index_row(&index, key);
    }
    tree_index_destroy(&index);
    free(new_hashes);
    return new_rows;
}
