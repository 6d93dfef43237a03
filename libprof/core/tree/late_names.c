#include "core/tree/late_names.h"

#include "core/memory.h"
#include "core/tree/reuse.h"

#include <string.h>

enum {
    /* For one parent. So many names can take turns there, and lose none of their visits. */
    MOST_REUSABLE = 16
};

struct late_names {
    struct map records;  /* node -> its journal_reuse */
    struct map reusable; /* parent -> the first of its list of those */
    struct map kept;     /* the keys of the regions that were in a node when it was retired */
};

static struct late_names *names_of(struct thread *thread)
{
    if (!thread->late_names && (thread->late_names = memory_get(sizeof *thread->late_names)))
        *thread->late_names = (struct late_names){MAP_OF(uint32_t), MAP_OF(uint32_t), MAP_OF(char)};
    return thread->late_names;
}

static struct journal_reuse *record_of(const struct thread *thread, uint32_t node)
{
    const uint32_t *known =
        thread->late_names ? map_find(&thread->late_names->records, node) : NULL;
    return known ? reuse_at(thread, *known) : NULL;
}

bool late_names_hold(const struct thread *thread, uint32_t node)
{
    return record_of(thread, node);
}

/* Accepts NULL. */
static struct journal_reuse *add_record(struct thread *thread, const struct journal_node *node)
{
    struct journal_reuse *reuse = reuse_add_record(node);
    uint32_t *known = reuse ? map_put(&thread->late_names->records, reuse->node) : NULL;
    if (!known)
        return NULL;
    *known = process_offset_of(reuse);
    struct journal_reuse *parent = record_of(thread, node->parent);
    if (parent) {
        reuse->next_sibling = parent->first_child;
        parent->first_child = *known;
    }
    return reuse;
}

uint32_t late_names_add_child(struct thread *thread, uint32_t parent, const char *name,
                              enum journal_node_kind kind)
{
    const struct journal_node *node = reuse_add_node(thread, parent, kind, name, 0);
    bool is_ready = node && (!record_of(thread, parent) || add_record(thread, node));
    return is_ready ? process_offset_of(node) : 0;
}

static bool has_figures(const struct journal_node *node)
{
    return node->ticks > 0 || (node->ticks == 0 && node->calls);
}

/* So "item 17/solve" becomes "(other regions)/solve", if that place has only ever been "solve". */
static const char *name_when_folded(const struct thread *thread, const struct journal_reuse *reuse,
                                    uint32_t parent)
{
    const struct journal_node *node = thread_node(thread, reuse->node);
    bool keeps_name =
        node->kind != NODE_REGION ||
        (!reuse->was_renamed && (tree_has_region(thread, parent, tree_name(node)) ||
                                 reuse_has_plenty_under(thread_node(thread, parent))));
    return keeps_name ? tree_name(node) : FOLDED_REGIONS;
}

/* Moves the figures of a node, and of all inside it, to `name` under `parent`. Returns false if
 * the journal has no room for some of that. */
static bool fold(struct thread *thread, struct journal_reuse *reuse, uint32_t parent,
                 const char *name, int64_t now)
{
    struct journal_node *node = thread_node(thread, reuse->node);
    uint32_t into = tree_find_for_folding(thread, parent, name, node->kind);
    if (!into)
        return false;
    for (uint32_t at = reuse->first_child; at; at = reuse_at(thread, at)->next_sibling) {
        struct journal_reuse *inner = reuse_at(thread, at);
        const struct journal_node *child = thread_node(thread, inner->node);
        if (!has_figures(child))
            continue;
        if (!fold(thread, inner, into, name_when_folded(thread, inner, into), now))
            return false;
        reuse->had_gpu_work |= child->kind == NODE_GPU_CALL || child->kind == NODE_GPU_WAIT;
    }
    if (node->has_symbol && strcmp(name, FOLDED_REGIONS) != 0)
        thread_node(thread, into)->has_symbol = true;
    /* A callback may be adding to it; see tree_add_detached. */
    bool is_locked = node->kind == NODE_PMIX && process_lock();
    reuse_move(reuse, node, thread_node(thread, into), now);
    if (is_locked)
        process_unlock();
    if (node->kind == NODE_MPI)
        CALL_SOURCES(node_folded, thread, reuse->node, into);
    return true;
}

/* What one pass over the current node's reusable children finds. Each points at a link. */
struct survey {
    uint32_t *named, *spare;
    unsigned count; /* of those that the name fits */
};

/* The one that has gone unused for longest; or the lightest, when no more can be retired. */
static bool is_more_spare(const struct journal_node *a, const struct journal_node *b, bool has_room)
{
    return has_room ? a->entered < b->entered : a->ticks < b->ticks;
}

static struct survey survey(const struct thread *thread, uint32_t *link, const char *name,
                            uint64_t key)
{
    struct survey found = {0};
    const struct journal_node *spare = NULL;
    size_t size = sizeof *spare + strnlen(name, JOURNAL_NAME_MAX) + 1;
    for (bool has_room = reuse_has_room(); *link; link = &reuse_at(thread, *link)->next_reusable) {
        const struct journal_reuse *reuse = reuse_at(thread, *link);
        const struct journal_node *node = thread_node(thread, reuse->node);
        if (reuse->key == key && strncmp(tree_name(node), name, JOURNAL_NAME_MAX) == 0)
            return (struct survey){.named = link};
        if (node->record.size < size || node->ticks < 0)
            continue;
        found.count++;
        if (!spare || is_more_spare(node, spare, has_room)) {
            spare = node;
            found.spare = link;
        }
    }
    return found;
}

/* Returns whether it did. The node stays as it is, and its region's next visit gets a fresh one. */
static bool retire_if_due(struct thread *thread, uint32_t *link)
{
    const struct journal_reuse *reuse = reuse_at(thread, *link);
    if (!reuse_has_room() || !reuse_retires(reuse, thread_node(thread, reuse->node)))
        return false;
    *link = reuse->next_reusable;
    map_put(&thread->late_names->kept, reuse->key);
    return true;
}

static struct journal_reuse *add_reusable(struct thread *thread, uint32_t *list, const char *name)
{
    size_t room = name_class_bytes(name_class(strnlen(name, JOURNAL_NAME_MAX)));
    struct journal_reuse *reuse =
        add_record(thread, reuse_add_node(thread, thread->current, NODE_REGION, name, room));
    if (reuse) {
        reuse->next_reusable = *list;
        *list = process_offset_of(reuse);
    }
    return reuse;
}

static struct journal_reuse *take_over(struct thread *thread, struct journal_reuse *reuse,
                                       const char *name)
{
    struct journal_node *node = thread_node(thread, reuse->node);
    if (reuse_is_heavy(node->ticks) ||
        !fold(thread, reuse, thread->current, FOLDED_REGIONS, process_now()))
        return NULL;
    reuse_rename(reuse, node, name);
    return reuse;
}

static struct journal_reuse *take_reusable(struct thread *thread, uint32_t *list,
                                           struct survey found, const char *name)
{
    const struct journal_node *parent = thread_node(thread, thread->current);
    bool has_enough =
        found.count >= MOST_REUSABLE || (found.count && !reuse_has_plenty_under(parent));
    if (has_enough && retire_if_due(thread, found.spare))
        return add_reusable(thread, list, name);
    struct journal_reuse *reuse =
        has_enough ? take_over(thread, reuse_at(thread, *found.spare), name) : NULL;
    return reuse || !reuse_has_room_under(parent) ? reuse : add_reusable(thread, list, name);
}

uint32_t late_names_find(struct thread *thread, const char *name, uint64_t key, bool *lasts)
{
    struct late_names *names = names_of(thread);
    /* A new entry is 0, since none is ever removed. */
    uint32_t *list = names ? map_put(&names->reusable, thread->current) : NULL;
    if (!list)
        return 0;
    struct survey found = survey(thread, list, name, key);
    if (found.named && !retire_if_due(thread, found.named))
        return reuse_at(thread, *found.named)->node;
    if (found.named || (map_find(&names->kept, key) && reuse_has_room())) {
        *lasts = true;
        return late_names_add_child(thread, thread->current, name, NODE_REGION);
    }
    struct journal_reuse *reuse = take_reusable(thread, list, found, name);
    if (!reuse)
        return 0;
    reuse->key = key;
    return reuse->node;
}
