#include "sources/waits/exact/chains/labels.h"

#include "model/heaviest.h"
#include "sources/samples/tables.h"
#include "sources/sites/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

_Static_assert(SPLIT_PARTS <= PLACE_PART_BITS, "a place has room for every part");

const char *const labelled_tables[] = {"tree", "call_sites", "symbols", "call_paths", NULL};

static struct node_label label_of_node(const struct tree_key *key, uint64_t region)
{
    if (key->kind == KIND_REGION)
        return (struct node_label){place_region(name_hash(region, 0, key->name)) | SPLIT_PROGRAM};
    if (key->kind == KIND_MPI) {
        struct call_meaning meaning = call_meaning(key->name);
        return (struct node_label){
            region | (meaning.family == FAMILY_FILE ? SPLIT_FILE_IO : SPLIT_COMMUNICATION),
            meaning.class};
    }
    return (struct node_label){region | (key->kind == KIND_GPU_WAIT ? SPLIT_GPU_WAIT
                                         : key->kind == KIND_PMIX   ? SPLIT_COMMUNICATION
                                                                    : SPLIT_PROGRAM)};
}

/* A path stands for its innermost function that was not inlined, unless it lies in a timed call. */
static void label_paths(struct labels *labels, const struct call_paths *tables)
{
    bool *is_in_call = xcalloc(labels->path_count, sizeof *is_in_call);
    for (size_t i = 0; i < labels->path_count; i++) {
        const struct path_key *key = &path_at(&tables->paths, (int64_t)i)->key;
        const struct tree_key *symbol = &symbol_at(tables, key->symbol)->key;
        bool has_parent = key->parent != NOT_KNOWN;
        is_in_call[i] = symbol_is_timed(symbol->kind) || (has_parent && is_in_call[key->parent]);
        if (is_in_call[i])
            continue;
        if (!key->is_inlined && (symbol->kind == SYMBOL_NATIVE || symbol->kind == SYMBOL_PYTHON))
            labels->function_names[i] = symbol->name;
        else if (has_parent)
            labels->function_names[i] = labels->function_names[key->parent];
        if (labels->function_names[i])
            labels->functions[i] = name_hash(0, 0, labels->function_names[i]);
    }
    free(is_in_call);
}

void labels_init(struct labels *labels, const struct profile *rank)
{
    const struct call_paths *paths = call_paths_in(rank);
    const struct table *sites = sites_table(rank);
    *labels = (struct labels){xcalloc(rank->tree.count, sizeof *labels->nodes),
                              xcalloc(paths->paths.count, sizeof *labels->functions),
                              xcalloc(paths->paths.count, sizeof *labels->function_names),
                              xcalloc(sites->count, sizeof *labels->sites),
                              rank->tree.count,
                              paths->paths.count,
                              sites->count};
    for (size_t i = 0; i < labels->node_count; i++) {
        const struct tree_key *key = table_row(&rank->tree, i);
        labels->nodes[i] = label_of_node(
            key, key->parent == NOT_KNOWN ? 0 : place_region(labels->nodes[key->parent].place));
    }
    label_paths(labels, paths);
    for (size_t i = 0; i < labels->site_count; i++)
        labels->sites[i] = site_hash(&site_at(sites, (int64_t)i)->key);
}

void labels_destroy(struct labels *labels)
{
    free(labels->nodes);
    free(labels->functions);
    free(labels->function_names);
    free(labels->sites);
}
