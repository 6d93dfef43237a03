#include "annotations/strands.h"

#include "annotations/loops.h"
#include "annotations/regions.h"
#include "core/memory.h"
#include "core/tree/late_names.h"
#include "core/tree/overlap.h"
#include "core/tree/reuse.h"

enum {
    COPIED_BYTES = 4 << 20,
    CHUNK_BYTES = 64 << 10,
};

/* A reusable node may get another name while a strand is suspended, so the strand holds a copy. A
 * free cell begins with the address of the next of its size. */
static struct {
    char *chunks[COPIED_BYTES / CHUNK_BYTES];
    size_t chunk_count;
    void *free[NAME_CLASSES];
} copies;

/* The process is locked, here and in the next. */
static void free_cell(void *cell, unsigned class)
{
    *(void **)cell = copies.free[class];
    copies.free[class] = cell;
}

static char *take_cell(unsigned class)
{
    bool may_grow = !copies.free[class] && copies.chunk_count < COPIED_BYTES / CHUNK_BYTES;
    char *chunk = may_grow ? memory_get(CHUNK_BYTES) : NULL;
    if (chunk)
        copies.chunks[copies.chunk_count++] = chunk;
    for (size_t at = 0; chunk && at < CHUNK_BYTES; at += name_class_bytes(class))
        free_cell(chunk + at, class);
    void *cell = copies.free[class];
    if (cell)
        copies.free[class] = *(void **)cell;
    return cell;
}

/* Returns NULL after counting the gap. */
static const char *copy_name(const char *name)
{
    unsigned class = name_class(strlen(name));
    char *cell = NULL;
    if (process_lock()) {
        cell = take_cell(class);
        process_unlock();
    }
    if (cell)
        copy_text(cell, name_class_bytes(class), name);
    else
        process_note_gap(GAP_REGION_DROPPED, name);
    return cell;
}

static void release_if_copy(const char *name)
{
    if (!__atomic_load_n(&copies.chunk_count, __ATOMIC_RELAXED) || !process_lock())
        return;
    for (size_t i = 0; i < copies.chunk_count; i++)
        if ((uintptr_t)name - (uintptr_t)copies.chunks[i] < CHUNK_BYTES)
            free_cell((void *)name, name_class(strlen(name)));
    process_unlock();
}

unsigned strands_depth(void)
{
    const struct thread *thread = thread_self();
    return thread ? thread_node(thread, thread->current)->depth + thread->dropped_depth : 0;
}

size_t strands_suspend(unsigned depth, struct jobprof_held *held, size_t most)
{
    struct thread *thread = thread_of_caller ? thread_self() : NULL;
    size_t count = 0;
    for (; thread && count < most && strands_depth() > depth; count++) {
        held[count] = (struct jobprof_held){0};
        if (thread->dropped_depth) {
            thread->dropped_depth--;
            continue;
        }
        uint32_t at = regions_find_open(thread, NULL);
        const struct journal_node *node = thread_node(thread, at);
        if (!at || node->depth <= depth || node->kind != NODE_REGION)
            break;
        held[count].name =
            late_names_hold(thread, at) ? copy_name(tree_name(node)) : tree_name(node);
        loops_hold(thread, at, &held[count]);
        if (at == thread->current)
            tree_leave(thread);
        else
            overlap_close(thread, at);
    }
    return count;
}

void strands_resume(const struct jobprof_held *held, size_t count)
{
    struct thread *thread = thread_self();
    while (thread && count--) {
        /* A name from before a fork reads as empty. */
        if (!held[count].name || !*held[count].name) {
            thread->dropped_depth++;
            continue;
        }
        regions_begin(held[count].name);
        release_if_copy(held[count].name);
        struct journal_node *node = thread_node(thread, thread->current);
        if (!thread->dropped_depth) {
            node->calls -= !node->uncounted;
            loops_resume(thread, &held[count]);
        }
    }
}
