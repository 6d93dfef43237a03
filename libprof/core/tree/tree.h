/* A thread's call tree: finds, enters and leaves nodes. Every source records through this. */
#ifndef CORE_TREE_TREE_H
#define CORE_TREE_TREE_H

#include "core/looks.h"
#include "core/options.h"
#include "core/thread.h"
#include "core/trace/trace.h"

/* Returns the offset of the current node's child of that kind and name, adding it on first sight.
 * When there is no room, a call is filed at the top of the tree, and a region gets 0. */
uint32_t tree_find(struct thread *thread, const char *name, enum journal_node_kind kind);

struct found_region {
    uint32_t node; /* 0 if there is no room */
    bool lasts;    /* or else the node may get another name once it has been left */
};

/* As tree_find, for a name of the program's choice. core/tree/late_names.h has those that come
 * late. */
struct found_region tree_find_region(struct thread *thread, const char *name);

/* As tree_find, under any parent, and for as long as the journal has any room. */
uint32_t tree_find_for_folding(struct thread *thread, uint32_t parent, const char *name,
                               enum journal_node_kind kind);

bool tree_has_region(const struct thread *thread, uint32_t parent, const char *name);

/* Adds a node that no lookup finds, with at least `room` bytes for its name. Returns NULL if the
 * journal is full. Any thread may call it. */
struct journal_node *tree_add_node(const struct thread *thread, uint32_t parent,
                                   enum journal_node_kind kind, const char *name, size_t room);

static inline uint32_t tree_bytes_used(void)
{
    return __atomic_load_n(&process.journal.header->used, __ATOMIC_RELAXED);
}

/* For all that regions need. It ends early enough that MPI's totals stay exact. */
bool tree_has_room_for_regions(void);

static inline struct shortcut *tree_shortcut(struct thread *thread, const char *name)
{
    /* No multiplication: this lies on the path to the first clock read. */
    uintptr_t address = (uintptr_t)name;
    return &thread->shortcuts[((address >> 2 ^ address >> 14) + thread->current / JOURNAL_ALIGN) %
                              THREAD_SHORTCUTS];
}

/* As tree_find, and remembers the answer under the name's address. A call that `filter` leaves out
 * gets 0; it may be NULL. */
uint32_t tree_find_and_remember(struct thread *thread, const char *name,
                                enum journal_node_kind kind, const struct filter *filter);

/* The same, for a name whose text never changes. */
static inline uint32_t tree_find_constant(struct thread *thread, const char *name,
                                          enum journal_node_kind kind, const struct filter *filter)
{
    const struct shortcut *shortcut = tree_shortcut(thread, name);
    if (__builtin_expect(shortcut->name == name && shortcut->parent == thread->current, 1))
        return shortcut->node;
    return tree_find_and_remember(thread, name, kind, filter);
}

static inline const char *tree_name(const struct journal_node *node)
{
    return (const char *)node + journal_name_offset(node->kind);
}

static inline void tree_move_to(struct thread *thread, uint32_t offset)
{
    thread->current = thread->shared->current = offset;
    if (__builtin_expect(thread->is_followed, 0))
        thread->follow(thread);
}

static inline void tree_enter(struct thread *thread, uint32_t offset)
{
    struct journal_node *node = thread_node(thread, offset);
    int64_t pause = __atomic_load_n(&process.pause, __ATOMIC_RELAXED);
    uint32_t from = thread->current;
    tree_move_to(thread, offset);
    int64_t now = -pause;
    if (__builtin_expect(pause >= 0, 1)) {
        node->uncounted = false;
        node->calls++;
        now += ticks_read(process.clock);
    } else {
        node->uncounted = true;
    }
    node->entered = now;
    node->ticks -= now;
    stretch_ends(thread, from, NULL, now);
}

/* Ends the open visit of `node`, and returns the time. The caller moves the thread. */
static inline int64_t tree_close(struct journal_node *node)
{
    int64_t now = process_now();
    if (__builtin_expect(now < node->entered, 0)) /* moved to a core whose counter lags */
        now = node->entered;
    int64_t took = now - node->entered;
    if (__builtin_expect(node->uncounted, 0)) {
        if (!took) {
            node->ticks += now;
            return now;
        }
        node->calls++; /* it outlasted the pause */
    }
    if (trace_is_on()) /* first: the sealer can tell a visit that it finds twice */
        trace_visit(node, now);
    node->ticks += now;
    if (took < node->shortest)
        node->shortest = took;
    if (took > node->longest)
        node->longest = took;
    return now;
}

/* Leaves the current node, which must not be the root. */
static inline void tree_leave(struct thread *thread)
{
    uint32_t offset = thread->current;
    struct journal_node *node = thread_node(thread, offset);
    int64_t now = tree_close(node);
    tree_move_to(thread, node->parent);
    stretch_ends(thread, offset, NULL, now);
}

/* Leaves nodes until `offset` is the current one, counting regions as unclosed. Returns false,
 * having done nothing, if that node is not open. */
bool tree_unwind_to(struct thread *thread, uint32_t offset);

/* Books a call that began at `began` and ends now, from any thread. For nodes that are never
 * entered, because their calls end in a callback. */
void tree_add_detached(struct journal_node *node, int64_t began);

#endif
