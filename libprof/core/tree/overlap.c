#include "core/tree/overlap.h"

#include "core/memory.h"
#include "core/tree/clocks.h"
#include "core/tree/reuse.h"

#include <pthread.h>
#include <string.h>

enum {
    /* More are detached from the start, so that a queue of them cannot use up the tree's depth. */
    MOST_NESTED = 32,
    SERIAL_BITS = 44,
};

/* The free ranges that one thread has begun. Whoever holds the lock may close their nodes, but only
 * that thread changes its path. */
struct overlaps {
    pthread_mutex_t lock;
    struct thread *thread;
    struct overlaps *next;
    uint32_t number; /* the upper part of its ids */
    uint32_t nested_count;
    uint64_t serial;
    struct nested {
        uint64_t id;
        uint32_t node;
    } nested[MOST_NESTED]; /* those on the path, outermost first */
    struct map detached;   /* id -> struct clock */
    struct clocks clocks;
};

static struct overlaps *all;
static uint32_t last_number;
static __thread bool holds_lock;

/* Returns false in a signal handler that has interrupted the holder. Accepts NULL. */
static bool lock(struct overlaps *overlaps)
{
    if (holds_lock)
        return false;
    holds_lock = true;
    if (overlaps)
        pthread_mutex_lock(&overlaps->lock);
    return true;
}

static void unlock(struct overlaps *overlaps)
{
    if (overlaps)
        pthread_mutex_unlock(&overlaps->lock);
    holds_lock = false;
}

/* Opens a node as of an earlier moment, and does not count that. */
static void open_at(struct journal_node *node, int64_t when, bool uncounted)
{
    node->uncounted = uncounted;
    node->entered = when;
    node->ticks -= when;
}

/* Until it is taken out of the path, a closed node's `entered` is the time of its end. A visit
 * `nests` if it is the calling thread's, and nothing inside it goes on beyond `when`. */
static void close_in_place(struct journal_node *node, int64_t when, bool nests)
{
    when = when > node->entered ? when : node->entered;
    int64_t took = when - node->entered;
    if (took) { /* a visit of no length would be a mark */
        node->calls += node->uncounted;
        node->uncounted = false;
        node->shortest = took < node->shortest ? took : node->shortest;
        node->longest = took > node->longest ? took : node->longest;
        if (trace_is_on() && nests) {
            trace_visit(node, when);
        } else if (trace_is_on() && process_lock()) {
            trace_detached(node, node->entered, when);
            process_unlock();
        }
    }
    node->ticks += when;
    node->entered = when;
}

/* Returns false if there is no room for the region under the current node. */
static bool continue_region(struct thread *thread, struct journal_node *old, bool may_fit)
{
    uint32_t handle = old->handle;
    uint32_t offset = may_fit ? tree_find_region(thread, tree_name(old)).node : 0;
    thread->dropped_depth += !offset && !node_is_range(old);
    old->handle = 0;
    if (!offset) {
        process_note_gap(GAP_REGION_DROPPED, tree_name(old));
        return false;
    }
    thread_node(thread, offset)->handle = handle;
    thread_node(thread, offset)->has_symbol = old->has_symbol;
    open_at(thread_node(thread, offset), old->entered, old->uncounted);
    tree_move_to(thread, offset);
    return true;
}

/* Takes the innermost closed node out of the path. Returns false if it is not outside all calls
 * or inside all regions, or if there is none: the thread is then no longer stale. */
static bool take_out_one(struct thread *thread)
{
    uint32_t inside[JOURNAL_MAX_DEPTH], count = 0;
    struct journal_node *closed = thread_node(thread, thread->current);
    for (; node_is_open(closed); closed = thread_node(thread, closed->parent)) {
        if (closed->kind != NODE_REGION || count == JOURNAL_MAX_DEPTH)
            return false;
        inside[count++] = process_offset_of(closed);
    }
    if (closed->kind == NODE_ROOT) {
        __atomic_store_n(&thread->is_stale, false, __ATOMIC_RELAXED);
        return false;
    }
    for (uint32_t i = 0; i < count; i++)
        close_in_place(thread_node(thread, inside[i]), closed->entered, true);
    closed->handle = 0;
    tree_move_to(thread, closed->parent);
    for (bool fits = true; count--;)
        fits = continue_region(thread, thread_node(thread, inside[count]), fits);
    return true;
}

static void settle(struct thread *thread)
{
    while (thread_is_stale(thread) && take_out_one(thread))
        continue;
}

/* Sequentially consistent, so that the thread sees it before the time of the end is read. */
static void make_stale(struct thread *thread)
{
    __atomic_store_n(&thread->is_stale, true, __ATOMIC_SEQ_CST);
}

/* Returns the clock of a newly detached range, or NULL after counting the gap. */
static struct journal_node *add_detached(struct overlaps *overlaps, uint64_t id, uint32_t region)
{
    struct clock *clock = map_put(&overlaps->detached, id);
    if (clock)
        *clock = clocks_take(&overlaps->clocks, overlaps->thread, region);
    if (clock && clock->node)
        return thread_node(overlaps->thread, clock->node);
    process_note_gap(GAP_REGION_DROPPED, tree_name(thread_node(overlaps->thread, region)));
    return NULL;
}

/* The region's node keeps the time so far. The clock gets the count and the rest of the time, and
 * remembers the start, for the range's whole duration. */
static void detach(struct overlaps *overlaps, const struct nested *range, int64_t now)
{
    struct journal_node *node = thread_node(overlaps->thread, range->node);
    struct journal_node *clock = add_detached(overlaps, range->id, range->node);
    if (!clock) {
        close_in_place(node, now, false);
        return;
    }
    now = now > node->entered ? now : node->entered;
    clock->calls += !node->uncounted;
    node->calls -= !node->uncounted;
    node->ticks += now;
    open_at(clock, now, node->uncounted);
    clock->entered = node->entered;
    node->entered = now;
}

/* Accepts NULL. */
static void detach_deeper_than(struct overlaps *overlaps, unsigned depth, int64_t now)
{
    while (overlaps && overlaps->nested_count) {
        const struct nested *range = &overlaps->nested[overlaps->nested_count - 1];
        if (thread_node(overlaps->thread, range->node)->depth <= depth)
            break;
        detach(overlaps, range, now);
        overlaps->nested_count--;
    }
}

static struct overlaps *overlaps_of(struct thread *thread)
{
    if (thread->overlaps)
        return thread->overlaps;
    struct overlaps *overlaps = NULL;
    if (!process_lock())
        return NULL;
    if (last_number < UINT64_MAX >> SERIAL_BITS && (overlaps = memory_get(sizeof *overlaps))) {
        *overlaps = (struct overlaps){.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .thread = thread,
                                      .next = all,
                                      .number = ++last_number,
                                      .detached = MAP_OF(struct clock),
                                      .clocks = NO_CLOCKS};
        __atomic_store_n(&all, overlaps, __ATOMIC_RELEASE);
    }
    process_unlock();
    return thread->overlaps = overlaps;
}

static void start_detached(struct overlaps *overlaps, uint64_t id, uint32_t region)
{
    struct journal_node *clock = add_detached(overlaps, id, region);
    if (!clock)
        return;
    bool paused = process_is_paused();
    clock->calls += !paused;
    open_at(clock, process_now(), paused);
}

/* Returns false if the tree has no room. */
static bool start(struct overlaps *overlaps, uint64_t id, const char *name, region_finder *find)
{
    struct thread *thread = overlaps->thread;
    /* Requests that are in flight together belong side by side. */
    const struct journal_node *current = thread_node(thread, thread->current);
    bool is_twin =
        current->handle == RANGE_TAG && strncmp(tree_name(current), name, JOURNAL_NAME_MAX) == 0;
    uint32_t region = thread->dropped_depth ? 0 : is_twin ? thread->current : find(thread, name);
    if (!region)
        return false;
    if (is_twin || overlaps->nested_count == MOST_NESTED) {
        start_detached(overlaps, id, region);
    } else {
        overlaps->nested[overlaps->nested_count++] = (struct nested){id, region};
        thread_node(thread, region)->handle = RANGE_TAG;
        tree_enter(thread, region);
    }
    return true;
}

uint64_t overlap_start(struct thread *thread, const char *name, region_finder *find)
{
    struct overlaps *overlaps = overlaps_of(thread);
    uint64_t id = 0;
    if (overlaps && lock(overlaps)) {
        settle(thread);
        id = (uint64_t)overlaps->number << SERIAL_BITS |
             overlaps->serial++ % (UINT64_C(1) << SERIAL_BITS);
        id = start(overlaps, id, name, find) ? id : 0;
        unlock(overlaps);
    }
    if (!id)
        process_note_gap(GAP_REGION_DROPPED, name);
    return id ? id : OVERLAP_UNRECORDED;
}

static bool end_nested(struct overlaps *overlaps, uint64_t id)
{
    uint32_t count = overlaps->nested_count;
    while (count && overlaps->nested[count - 1].id != id)
        count--;
    if (!count)
        return false;
    struct thread *thread = overlaps->thread;
    uint32_t offset = overlaps->nested[count - 1].node;
    struct journal_node *node = thread_node(thread, offset);
    bool is_own = thread == thread_of_caller;
    if (is_own && thread->current == offset) {
        node->handle = 0;
        tree_leave(thread);
    } else {
        make_stale(thread);
        int64_t now = process_now();
        detach_deeper_than(overlaps, node->depth, now);
        close_in_place(node, now, is_own && !thread_is_in_call(thread));
    }
    overlaps->nested_count--;
    return true;
}

static bool end_detached(struct overlaps *overlaps, uint64_t id)
{
    struct clock *found = map_find(&overlaps->detached, id);
    if (!found)
        return false;
    struct clock clock = *found;
    map_remove(&overlaps->detached, found);
    if (clock.node) {
        close_in_place(thread_node(overlaps->thread, clock.node), process_now(), false);
        clocks_put_back(&overlaps->clocks, overlaps->thread, clock);
    }
    return true;
}

void overlap_end(uint64_t id)
{
    struct thread *self = thread_of_caller;
    struct overlaps *overlaps = self ? self->overlaps : NULL;
    if (!overlaps || overlaps->number != id >> SERIAL_BITS)
        overlaps = __atomic_load_n(&all, __ATOMIC_ACQUIRE);
    while (overlaps && overlaps->number != id >> SERIAL_BITS)
        overlaps = overlaps->next;
    if (!overlaps || !lock(overlaps))
        return;
    bool is_own = self && overlaps->thread == self;
    if (is_own)
        settle(self);
    if (!end_nested(overlaps, id) && !end_detached(overlaps, id))
        process_note_gap(GAP_STRAY_END, "the end of a range");
    if (is_own)
        settle(self);
    unlock(overlaps);
}

void overlap_close(struct thread *thread, uint32_t offset)
{
    if (!lock(thread->overlaps))
        return;
    struct journal_node *node = thread_node(thread, offset);
    int64_t now = process_now();
    detach_deeper_than(thread->overlaps, node->depth, now);
    close_in_place(node, now, offset == thread->current || !thread_is_in_call(thread));
    make_stale(thread);
    settle(thread);
    unlock(thread->overlaps);
}

void overlap_settle(struct thread *thread)
{
    if (!lock(thread->overlaps))
        return;
    settle(thread);
    unlock(thread->overlaps);
}

void overlap_release(struct thread *thread)
{
    if (!lock(thread->overlaps))
        return;
    while (thread_is_in_call(thread))
        tree_leave(thread);
    detach_deeper_than(thread->overlaps, 0, process_now());
    make_stale(thread);
    settle(thread);
    for (uint32_t at = thread->current; at > thread->root; at = thread_node(thread, at)->parent)
        thread_node(thread, at)->handle = 0;
    unlock(thread->overlaps);
}

void overlap_forget_all(void)
{
    all = NULL;
    reuse_forget_all();
}
