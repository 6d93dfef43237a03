#include "annotations/regions.h"

#include "annotations/loops.h"
#include "core/memory.h"
#include "core/tree/overlap.h"

#include <string.h>

enum {
    HANDLE_TEXT_BYTES = 4 << 20,
    HANDLE_CHUNK_BYTES = 16 << 10,
};

static const char *region_name(const struct journal_node *node)
{
    return (const char *)(node + 1);
}

static bool is_region_named(const struct journal_node *node, const char *name)
{
    return node->kind == NODE_REGION && strncmp(region_name(node), name, JOURNAL_NAME_MAX) == 0;
}

/* Whether the quick paths apply. */
static bool is_ordinary(const struct thread *thread)
{
    return thread && !thread->dropped_depth && !thread_is_stale(thread);
}

static void enter_or_drop(struct thread *thread, uint32_t node, const char *name)
{
    if (node) {
        tree_enter(thread, node);
    } else {
        thread->dropped_depth++;
        process_note_gap(GAP_REGION_DROPPED, name);
    }
}

/* Names that share one buffer mostly come round in the same order, so a node remembers which came
 * after it, and that saves hashing the name. */
uint32_t regions_find_slowly(struct thread *thread, const char *name)
{
    struct shortcut *shortcut = tree_shortcut(thread, name);
    if (shortcut->name != name || shortcut->parent != thread->current)
        return tree_find_and_remember(thread, name, NODE_REGION, NULL);
    uint32_t *successor = &thread_node(thread, shortcut->node)->successor;
    if (!*successor || strcmp(region_name(thread_node(thread, *successor)), name) != 0) {
        struct found_region found = tree_find_region(thread, name);
        if (!found.node || !found.lasts)
            return found.node;
        *successor = found.node;
    }
    return shortcut->node = *successor;
}

static __attribute__((noinline)) void begin_slowly(const char *name)
{
    struct thread *thread = thread_self();
    if (!thread)
        return;
    if (!name) {
        process_note_gap(GAP_NULL_NAME, NULL);
        return;
    }
    uint32_t node = thread->dropped_depth ? 0 : regions_find_slowly(thread, name);
    enter_or_drop(thread, node, name);
}

void regions_begin(const char *name)
{
    struct thread *thread = thread_of_caller;
    uint32_t node = is_ordinary(thread) ? regions_recall(thread, name) : 0;
    if (node)
        tree_enter(thread, node);
    else
        begin_slowly(name);
}

uint32_t regions_find_open(const struct thread *thread, const char *name)
{
    for (uint32_t at = thread->current; at > thread->root; at = thread_node(thread, at)->parent) {
        const struct journal_node *node = thread_node(thread, at);
        if (node_is_open(node) && !node_is_range(node) && (!name || is_region_named(node, name)))
            return at;
    }
    return 0;
}

/* Ends the region, and the regions and calls that were left open inside it. Ranges go on. */
static void end_with_those_inside(struct thread *thread, const char *name)
{
    for (uint32_t at, depth = thread_node(thread, thread->current)->depth;
         depth && (at = regions_find_open(thread, NULL)); depth--) {
        const struct journal_node *node = thread_node(thread, at);
        bool is_last = is_region_named(node, name);
        if (!is_last && node->kind == NODE_REGION)
            process_note_gap(GAP_UNCLOSED_REGION, region_name(node));
        overlap_close(thread, at);
        if (is_last)
            return;
    }
}

static void end_alone(struct thread *thread, uint32_t region)
{
    loops_end_iterations_inside(thread, region);
    overlap_close(thread, region);
}

static __attribute__((noinline)) void end_slowly(const char *name, bool is_alone)
{
    struct thread *thread = thread_of_caller;
    bool nothing_open = !thread || (thread->current == thread->root && !thread->dropped_depth);
    if (name && nothing_open && thread_take_inherited_region())
        return;
    if (!(thread = thread_self()))
        return;

    uint32_t open = name ? regions_find_open(thread, name) : 0;
    if (!name)
        process_note_gap(GAP_NULL_NAME, NULL);
    else if (thread->dropped_depth)
        thread->dropped_depth--;
    else if (!open)
        process_note_gap(GAP_STRAY_END, name);
    else if (is_alone)
        end_alone(thread, open);
    else
        end_with_those_inside(thread, name);
}

static inline void end(const char *name, bool is_alone)
{
    struct thread *thread = thread_of_caller;
    if (name && is_ordinary(thread)) {
        const struct journal_node *node = thread_node(thread, thread->current);
        if (node->kind == NODE_REGION && !node_is_range(node) &&
            strcmp(region_name(node), name) == 0) {
            tree_leave(thread);
            return;
        }
    }
    end_slowly(name, is_alone);
}

void regions_end(const char *name)
{
    end(name, false);
}

void regions_end_alone(const char *name)
{
    end(name, true);
}

/* The process is locked. */
static char *lasting_bytes(size_t size)
{
    static char *next;
    static size_t left, taken;
    if (size > left) {
        size_t more = taken ? taken : HANDLE_CHUNK_BYTES;
        char *chunk = taken < HANDLE_TEXT_BYTES ? memory_get(more) : NULL;
        if (!chunk)
            return NULL;
        next = chunk;
        left = more;
        taken += more;
    }
    left -= size;
    next += size;
    return next - size;
}

/* A handle is the address of a private, lasting copy of the name. The process is locked. */
static const char *intern(const char *name)
{
    static struct map copies = MAP_OF(const char *);
    size_t length = strnlen(name, JOURNAL_NAME_MAX);
    uint64_t key = hash_text(name, length, 0);
    const char **known;
    for (; (known = map_find(&copies, key)); key++)
        if (strncmp(*known, name, JOURNAL_NAME_MAX) == 0)
            return *known;

    char *copy = lasting_bytes(length + 1);
    if (!copy || !(known = map_put(&copies, key)))
        return NULL;
    return *known = memcpy(copy, name, length);
}

jobprof_handle regions_handle_for(const char *name)
{
    static const char *for_the_rest;
    const char *copy = NULL;
    if (name && process_lock()) {
        for_the_rest = for_the_rest ? for_the_rest : intern(FOLDED_REGIONS);
        copy = intern(name);
        copy = copy ? copy : for_the_rest;
        process_unlock();
    }
    if (!copy)
        process_note_gap(name ? GAP_REGION_DROPPED : GAP_NULL_NAME, name);
    return (jobprof_handle)copy;
}

/* Never 0. Two handles have the same only if they lie a multiple of 2 GiB apart, and then a
 * mismatched end goes unnoticed. */
static uint32_t tag_of(jobprof_handle handle)
{
    return (uint32_t)(uintptr_t)handle << 1 | 1;
}

void regions_begin_handle(jobprof_handle handle)
{
    const char *name = (const char *)handle;
    struct thread *thread = thread_self();
    if (!thread)
        return;
    uint32_t node = thread->dropped_depth ? 0 : tree_find_constant(thread, name, NODE_REGION, NULL);
    if (node)
        thread_node(thread, node)->handle = tag_of(handle);
    enter_or_drop(thread, node, name);
}

void regions_end_handle(jobprof_handle handle)
{
    struct thread *thread = thread_of_caller;
    if (is_ordinary(thread) && thread_node(thread, thread->current)->handle == tag_of(handle))
        tree_leave(thread);
    else
        regions_end((const char *)handle);
}

const char *regions_begin_scope(const char *name)
{
    regions_begin(name);
    const struct thread *thread = thread_of_caller;
    if (!thread || !name)
        return NULL;
    return thread->dropped_depth ? "" : region_name(thread_node(thread, thread->current));
}
