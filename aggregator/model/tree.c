#include "model/tree.h"

#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

static const struct tree_key *key_at(const struct table *tree, int64_t row)
{
    return table_row(tree, (size_t)row);
}

static bool has_key(const struct tree_index *index, int64_t row, const struct tree_key *key)
{
    const struct tree_key *found = key_at(index->tree, row);
    return found->parent == key->parent && tree_compare_keys(found, key) == 0;
}

/* A slot holds its row plus one, so that 0 is free. */
static int64_t *probe(const struct tree_index *index, const struct tree_key *key)
{
    uint64_t hash = (text_hash(key->name) + (uint64_t)key->parent) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = hash >> 32;; at++) {
        int64_t *slot = &index->slots[at & (index->slot_count - 1)];
        if (!*slot || has_key(index, *slot - 1, key))
            return slot;
    }
}

static int64_t find_or_add(struct tree_index *index, struct tree_key key)
{
    struct table *tree = index->tree;
    if (!index->followers || 2 * tree->count >= index->slot_count) {
        for (index->slot_count = 64; index->slot_count < 4 * tree->count;)
            index->slot_count *= 2;
        free(index->slots);
        /* A follower for each row that there is room for lies behind the slots. */
        index->slots = xcalloc(index->slot_count + index->slot_count / 2, sizeof *index->slots);
        index->followers = index->slots + index->slot_count;
        index->indexed = 0;
    }
    for (; index->indexed < tree->count; index->indexed++)
        *probe(index, key_at(tree, (int64_t)index->indexed)) = (int64_t)index->indexed + 1;

    const int64_t *slot = probe(index, &key);
    if (*slot)
        return *slot - 1;
    struct merged_row widest = {.key = key};
    table_append(tree, &widest);
    return (int64_t)tree->count - 1;
}

int64_t tree_index_row(struct tree_index *index, struct tree_key key)
{
    int64_t row = index->followers ? index->followers[index->latest] : 0;
    if (!index->followers || !has_key(index, row, &key)) {
        row = find_or_add(index, key);
        index->followers[index->latest] = row;
    }
    return index->latest = row;
}

void tree_index_destroy(struct tree_index *index)
{
    free(index->slots);
    *index = (struct tree_index){.tree = index->tree};
}

int tree_compare_keys(const void *first, const void *second)
{
    const struct tree_key *a = first, *b = second;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : strcmp(a->name, b->name);
}

struct ordering {
    const struct table *tree;
    int (*compare)(const void *, const void *);
};

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct ordering *ordering = context;
    return ordering->compare(key_at(ordering->tree, *(const int64_t *)first),
                             key_at(ordering->tree, *(const int64_t *)second));
}

int64_t *tree_depth_first(const struct table *tree, int (*compare)(const void *, const void *))
{
    size_t count = tree->count;
    int64_t *order = xcalloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (int64_t)i;
    qsort_r(order, count, sizeof *order, compare_rows, &(struct ordering){tree, compare});

    /* Both are indexed by row plus one, so that the top of the tree is 0. */
    int64_t *first_child = xcalloc(count + 1, sizeof *first_child);
    int64_t *next_sibling = xcalloc(count + 1, sizeof *next_sibling);
    for (size_t i = count; i--;) {
        int64_t *head = &first_child[key_at(tree, order[i])->parent + 1];
        next_sibling[order[i] + 1] = *head;
        *head = order[i] + 1;
    }
    size_t placed = 0;
    for (int64_t at = first_child[0]; at;) {
        order[placed++] = at - 1;
        if (first_child[at]) {
            at = first_child[at];
            continue;
        }
        while (at && !next_sibling[at])
            at = key_at(tree, at - 1)->parent + 1;
        at = next_sibling[at];
    }
    free(first_child);
    free(next_sibling);
    return order;
}

size_t tree_path(const struct table *tree, int64_t row, const char *names[MOST_TREE_DEPTH])
{
    size_t depth = 0;
    for (int64_t at = row; at >= 0; at = key_at(tree, at)->parent)
        depth++;
    size_t left = depth;
    for (int64_t at = row; at >= 0; at = key_at(tree, at)->parent)
        names[--left] = key_at(tree, at)->name;
    return depth;
}
