#include "sources/samples/folded_names.h"

#include "sources/samples/tables.h"
#include "util/text.h"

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

void call_paths_follow_regions(struct profile *rank)
{
    struct call_paths *fresh = call_paths_in(rank);
    struct repathing r = {&rank->tree, *fresh, {&fresh->symbols}, {&fresh->paths}};
    call_paths_init(fresh, false);
    FOR_EACH_ROW (struct sample_row, row, samples_table(rank)) {
        row->path = copy_path(&r, row->path, row->region);
        row->file = copy_symbol(&r, row->file);
    }
    tree_index_destroy(&r.symbols);
    path_index_destroy(&r.paths);
    call_paths_destroy(&r.old);
}
