#include "core/tree/tree.h"

#include "core/tree/late_names.h"
#include "core/tree/reuse.h"

#include <string.h>

bool tree_has_room_for_regions(void)
{
    return tree_bytes_used() < options.journal_bytes / 4 * 3;
}

static bool has_room(const struct journal_node *parent, enum journal_node_kind kind)
{
    if (kind == NODE_REGION)
        return parent->depth < options.region_depth && tree_has_room_for_regions();
    return (parent->kind == NODE_ROOT && !parent->anchor) ||
           tree_bytes_used() < options.journal_bytes / 8 * 7;
}

struct journal_node *tree_add_node(const struct thread *thread, uint32_t parent,
                                   enum journal_node_kind kind, const char *name, size_t room)
{
    size_t length = strnlen(name, JOURNAL_NAME_MAX);
    struct journal_node *node =
        process_append(journal_name_offset(kind) + (room > length ? room : length + 1));
    if (!node)
        return NULL;
    process.journal.header->is_plain = false;
    node->parent = parent;
    node->kind = kind;
    node->depth = thread_node(thread, parent)->depth + 1;
    node->shortest = INT64_MAX;
    memcpy((char *)node + journal_name_offset(kind), name, length);
    journal_publish(&node->record, RECORD_NODE);
    return node;
}

/* If there is no such child, returns 0 and leaves `*key` as the key for it. */
static inline uint32_t look_up(const struct thread *thread, uint32_t parent, const char *name,
                               enum journal_node_kind kind, uint64_t *key)
{
    *key = hash_text(name, strnlen(name, JOURNAL_NAME_MAX), (uint64_t)parent + kind);
    for (const uint32_t *known; (known = map_find(&thread->children, *key)); ++*key) {
        const struct journal_node *node = thread_node(thread, *known);
        if (node->parent == parent && node->kind == kind &&
            strncmp(tree_name(node), name, JOURNAL_NAME_MAX) == 0)
            return *known;
    }
    return 0;
}

static uint32_t index_child(struct thread *thread, uint64_t key, uint32_t child)
{
    uint32_t *known = child ? map_put(&thread->children, key) : NULL;
    if (known)
        *known = child;
    return child;
}

static uint32_t add_child(struct thread *thread, uint32_t parent, const char *name,
                          enum journal_node_kind kind)
{
    if (!has_room(thread_node(thread, parent), kind))
        return 0;
    if (late_names_hold(thread, parent))
        return late_names_add_child(thread, parent, name, kind);
    const struct journal_node *node = tree_add_node(thread, parent, kind, name, 0);
    return node ? process_offset_of(node) : 0;
}

static uint32_t find_child(struct thread *thread, uint32_t parent, const char *name,
                           enum journal_node_kind kind)
{
    uint64_t key;
    uint32_t child = look_up(thread, parent, name, kind, &key);
    return child ? child : index_child(thread, key, add_child(thread, parent, name, kind));
}

uint32_t tree_find(struct thread *thread, const char *name, enum journal_node_kind kind)
{
    uint32_t child = find_child(thread, thread->current, name, kind);
    if (child || kind == NODE_REGION)
        return child;
    process_note_gap(GAP_JOURNAL_FULL, NULL);
    return find_child(thread, thread->own_root, name, kind);
}

uint32_t tree_find_for_folding(struct thread *thread, uint32_t parent, const char *name,
                               enum journal_node_kind kind)
{
    uint64_t key;
    uint32_t child = look_up(thread, parent, name, kind, &key);
    return child ? child
                 : index_child(thread, key, late_names_add_child(thread, parent, name, kind));
}

bool tree_has_region(const struct thread *thread, uint32_t parent, const char *name)
{
    return look_up(thread, parent, name, NODE_REGION, &(uint64_t){0});
}

static __attribute__((noinline)) struct found_region add_region(struct thread *thread,
                                                                const char *name, uint64_t key)
{
    struct found_region found = {.lasts = !reuse_is_needed()};
    if (found.lasts)
        found.node = add_child(thread, thread->current, name, NODE_REGION);
    else if (thread_node(thread, thread->current)->depth < options.region_depth)
        found.node = late_names_find(thread, name, key, &found.lasts);
    if (found.lasts)
        index_child(thread, key, found.node);
    return found;
}

struct found_region tree_find_region(struct thread *thread, const char *name)
{
    uint64_t key;
    uint32_t node = look_up(thread, thread->current, name, NODE_REGION, &key);
    return node ? (struct found_region){node, true} : add_region(thread, name, key);
}

uint32_t tree_find_and_remember(struct thread *thread, const char *name,
                                enum journal_node_kind kind, const struct filter *filter)
{
    if (kind == NODE_REGION) {
        struct found_region found = tree_find_region(thread, name);
        if (found.node && found.lasts)
            *tree_shortcut(thread, name) = (struct shortcut){name, thread->current, found.node};
        return found.node;
    }
    bool left_out = filter && !filter_admits(filter, name);
    uint32_t child = left_out ? 0 : tree_find(thread, name, kind);
    if (child || left_out)
        *tree_shortcut(thread, name) = (struct shortcut){name, thread->current, child};
    return child;
}

bool tree_unwind_to(struct thread *thread, uint32_t offset)
{
    if (offset != thread->root && thread_node(thread, offset)->ticks >= 0)
        return false;
    thread->dropped_depth = 0;
    while (thread->current != offset && thread->current > thread->root) {
        const struct journal_node *node = thread_node(thread, thread->current);
        if (node->kind == NODE_REGION)
            process_note_gap(GAP_UNCLOSED_REGION, tree_name(node));
        tree_leave(thread);
    }
    return true;
}

void tree_add_detached(struct journal_node *node, int64_t began)
{
    int64_t took = process_now() - began;
    if (took < 0 || !process_lock())
        return;
    node->ticks += took;
    if (took < node->shortest)
        node->shortest = took;
    if (took > node->longest)
        node->longest = took;
    trace_detached(node, began, began + took);
    process_unlock();
}
