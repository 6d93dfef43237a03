#include "core/tree.h"

#include "core/options.h"

#include <string.h>

static uint32_t bytes_used(void)
{
    return __atomic_load_n(&process.journal.header->used, __ATOMIC_RELAXED);
}

bool tree_has_room_for_regions(void)
{
    return bytes_used() < options.journal_bytes / 2;
}

static bool has_room(const struct journal_node *parent, enum journal_node_kind kind)
{
    if (kind == NODE_REGION)
        return parent->depth < options.region_depth && tree_has_room_for_regions();
    return (parent->kind == NODE_ROOT && !parent->anchor) ||
           bytes_used() < options.journal_bytes / 8 * 7;
}

static uint32_t add_child(struct thread *thread, uint32_t parent, const char *name, size_t length,
                          enum journal_node_kind kind)
{
    if (!has_room(thread_node(thread, parent), kind))
        return 0;
    struct journal_node *node = process_append(journal_name_offset(kind) + length + 1);
    if (!node)
        return 0;
    node->parent = parent;
    node->kind = kind;
    node->depth = thread_node(thread, parent)->depth + 1;
    node->shortest = INT64_MAX;
    memcpy((char *)node + journal_name_offset(kind), name, length);
    journal_publish(&node->record, RECORD_NODE);
    return process_offset_of(node);
}

static uint32_t find_child(struct thread *thread, uint32_t parent, const char *name,
                           enum journal_node_kind kind)
{
    size_t length = strnlen(name, JOURNAL_NAME_MAX);
    uint64_t key = hash_text(name, length, (uint64_t)parent + kind);
    uint32_t *known;
    for (; (known = map_find(&thread->children, key)); key++) {
        const struct journal_node *node = thread_node(thread, *known);
        if (node->parent == parent && node->kind == kind &&
            strncmp(tree_name(node), name, JOURNAL_NAME_MAX) == 0)
            return *known;
    }
    uint32_t child = add_child(thread, parent, name, length, kind);
    if (child && (known = map_put(&thread->children, key)))
        *known = child;
    return child;
}

uint32_t tree_find(struct thread *thread, const char *name, enum journal_node_kind kind)
{
    uint32_t child = find_child(thread, thread->current, name, kind);
    if (child || kind == NODE_REGION)
        return child;
    process_note_gap(GAP_JOURNAL_FULL, NULL);
    return find_child(thread, thread->own_root, name, kind);
}

uint32_t tree_find_and_remember(struct thread *thread, const char *name,
                                enum journal_node_kind kind)
{
    bool left_out = kind == NODE_MPI && !filter_admits(&options.mpi_calls, name);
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
