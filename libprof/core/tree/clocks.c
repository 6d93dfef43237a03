#include "core/tree/clocks.h"

#include "core/tree/reuse.h"

#include <string.h>

/* There are three kinds of list. Those of ordinary regions have the region as their key. */

/* Of a name that is kept, though it came late. */
static uint64_t list_of_name(uint32_t parent, const char *name)
{
    return hash_text(name, strnlen(name, JOURNAL_NAME_MAX), parent) | UINT64_C(1) << 63;
}

/* Of reusable clocks. In each, `handle` is its journal_reuse. */
static uint64_t list_of_class(uint32_t parent, unsigned class)
{
    _Static_assert((int)NAME_CLASSES < JOURNAL_ALIGN, "the key is no node's");
    return parent + 1 + class;
}

static struct journal_node *pop(struct clocks *clocks, const struct thread *thread, uint64_t list)
{
    uint32_t *first = map_find(&clocks->idle, list);
    if (!first || !*first)
        return NULL;
    struct journal_node *node = thread_node(thread, *first);
    *first = node->successor;
    return node;
}

void clocks_put_back(struct clocks *clocks, const struct thread *thread, struct clock clock)
{
    uint32_t *first = map_put(&clocks->idle, clock.list);
    if (first) {
        thread_node(thread, clock.node)->successor = *first; /* 0 if new: none is ever removed */
        *first = clock.node;
    }
}

static struct clock clock_of(uint64_t list, const struct journal_node *node)
{
    return (struct clock){list, node ? process_offset_of(node) : 0};
}

static struct journal_node *folded_clock(struct clocks *clocks, const struct thread *thread,
                                         uint32_t parent)
{
    uint32_t *known = map_put(&clocks->folded, parent);
    if (known && !*known)
        *known = clock_of(0, reuse_add_node(thread, parent, NODE_DETACHED, FOLDED_REGIONS, 0)).node;
    return known && *known ? thread_node(thread, *known) : NULL;
}

/* Returns false if the clock keeps its name instead. */
static bool take_over(struct clocks *clocks, const struct thread *thread, struct journal_node *node,
                      const char *name)
{
    uint32_t record = node->handle;
    struct journal_reuse *reuse = reuse_at(thread, record);
    bool is_kept = reuse_has_room() ? reuse_retires(reuse, node) : reuse_is_heavy(node->ticks);
    if (!is_kept && strncmp(tree_name(node), name, JOURNAL_NAME_MAX) == 0)
        return true;
    struct journal_node *into = is_kept ? NULL : folded_clock(clocks, thread, node->parent);
    if (!into) {
        clocks_put_back(clocks, thread,
                        clock_of(list_of_name(node->parent, tree_name(node)), node));
        return false;
    }
    reuse_move(reuse, node, into, process_now());
    reuse_rename(reuse, node, name);
    node->handle = record;
    return true;
}

static struct clock take_late(struct clocks *clocks, const struct thread *thread, uint32_t parent,
                              const char *name)
{
    uint64_t list = list_of_name(parent, name);
    struct journal_node *node = pop(clocks, thread, list);
    if (!node && map_find(&clocks->idle, list) && reuse_has_room())
        node = reuse_add_node(thread, parent, NODE_DETACHED, name, 0);
    if (node)
        return clock_of(list, node);

    unsigned class = name_class(strnlen(name, JOURNAL_NAME_MAX));
    list = list_of_class(parent, class);
    while ((node = pop(clocks, thread, list)))
        if (take_over(clocks, thread, node, name))
            return clock_of(list, node);
    if (reuse_has_room_under(thread_node(thread, parent)))
        node = reuse_add_node(thread, parent, NODE_DETACHED, name, name_class_bytes(class));
    const struct journal_reuse *reuse = reuse_add_record(node);
    if (reuse)
        node->handle = process_offset_of(reuse);
    return clock_of(list, reuse ? node : NULL);
}

struct clock clocks_take(struct clocks *clocks, const struct thread *thread, uint32_t region)
{
    const struct journal_node *own = thread_node(thread, region);
    struct journal_node *node = pop(clocks, thread, region);
    if (!node && !reuse_is_needed())
        node = tree_add_node(thread, own->parent, NODE_DETACHED, tree_name(own), 0);
    return node ? clock_of(region, node) : take_late(clocks, thread, own->parent, tree_name(own));
}
