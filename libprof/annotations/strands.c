#include "annotations/strands.h"

#include "annotations/loops.h"
#include "annotations/regions.h"
#include "core/overlap.h"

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
        held[count].name = tree_name(node);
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
        struct journal_node *node = thread_node(thread, thread->current);
        if (!thread->dropped_depth) {
            node->calls -= !node->uncounted;
            loops_resume(thread, &held[count]);
        }
    }
}
