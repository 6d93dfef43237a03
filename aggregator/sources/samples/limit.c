#include "sources/samples/limit.h"

#include "config/features.h"
#include "sources/samples/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    MOST_FRAMES_OF_A_STEP = 100000
};

static bool is_limited(const struct profile *profile)
{
    return !(features_added(profile_launch(profile)->features) & FEATURE_SAMPLE);
}

static bool has_too_many(struct profile *step, bool has_all_ranks)
{
    (void)has_all_ranks;
    return call_paths_in(step)->paths.count > MOST_FRAMES_OF_A_STEP && is_limited(step);
}

static uint64_t hash_symbol(uint64_t so_far, const struct call_paths *tables, int64_t symbol)
{
    const struct tree_key *key = &symbol_at(tables, symbol)->key;
    return name_hash(name_hash(so_far, key->kind, key->name), 0, symbol_name(tables, key->parent));
}

/* Returns one for each path. Free it. */
static uint64_t *hashes_of(const struct call_paths *tables)
{
    uint64_t *hashes = xcalloc(tables->paths.count, sizeof *hashes);
    for (int64_t i = 0; i < (int64_t)tables->paths.count; i++) {
        const struct path_key *key = &path_at(&tables->paths, i)->key;
        uint64_t above = key->parent == NOT_KNOWN ? 0 : hashes[key->parent];
        hashes[i] = name_hash(hash_symbol(above + (key->is_inlined != 0), tables, key->symbol),
                              key->line, symbol_name(tables, key->file));
    }
    return hashes;
}

static void weigh(const struct profile *rank, struct table *names)
{
    if (!is_limited(rank))
        return;
    uint64_t *hashes = hashes_of(call_paths_in(rank));
    FOR_EACH_ROW (const struct sample_row, row, samples_table(rank))
        table_append(names, &(struct weighed_name){hashes[row->path], whole_ns(row->time_s)});
    free(hashes);
}

/* call_paths_follow_regions then leaves out the paths that no row needs. */
static void keep(struct profile *rank, const struct heaviest *heaviest)
{
    if (!is_limited(rank))
        return;
    uint64_t *hashes = hashes_of(call_paths_in(rank));
    struct table *rows = samples_table(rank);
    size_t kept = 0;
    FOR_EACH_ROW (const struct sample_row, row, rows)
        if (heaviest_keeps(heaviest, &samples_source, hashes[row->path]))
            *(struct sample_row *)table_row(rows, kept++) = *row;
    rows->count = kept;
    free(hashes);
}

const struct name_limit call_path_limit = {has_too_many, weigh, keep};
