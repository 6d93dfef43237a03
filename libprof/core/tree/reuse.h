/* Nodes that serve one region after another, once the tree is full.
 *
 * Before such a node gets its next name, its figures move to a sibling named FOLDED_REGIONS, so the
 * journal always adds up. When the time that it has served passes a threshold, it is retired
 * instead, and the region that is in it then keeps its name for good. So regions are kept with a
 * chance in proportion to their time, and any visit longer than the threshold is kept for certain.
 *
 * The threshold is a share of the run so far, so retirements grow only with its logarithm. The
 * share rises as the journal's reserve for these nodes runs out. */
#ifndef CORE_TREE_REUSE_H
#define CORE_TREE_REUSE_H

#include "core/tree/tree.h"

enum {
    NAME_CLASSES = 3
};

/* Nodes come in a few sizes, so that most names fit most of them. */
static inline unsigned name_class(size_t length)
{
    return length < 64 ? 0 : length < 256 ? 1 : 2;
}

static inline size_t name_class_bytes(unsigned class)
{
    _Static_assert(64 << 2 * (NAME_CLASSES - 1) == JOURNAL_NAME_MAX + 1, "the last holds any name");
    return (size_t)64 << 2 * class;
}

static inline struct journal_reuse *reuse_at(const struct thread *thread, uint32_t offset)
{
    return (struct journal_reuse *)(thread->journal + offset);
}

/* Each new name gets a node of its own until the journal is half full, or until the spool or the
 * job's limits leave little room. From then on, this is true. */
bool reuse_is_needed(void);

/* Whether any of the reserve is left. */
bool reuse_has_room(void);

/* Whether a parent may have a node that it needs; and one that it could do without. Each may need
 * more inside it, so most of the reserve is for parents that have taken some time. */
bool reuse_has_room_under(const struct journal_node *parent);
bool reuse_has_plenty_under(const struct journal_node *parent);

/* As tree_add_node, out of the reserve. It may overdraw that. */
struct journal_node *reuse_add_node(const struct thread *thread, uint32_t parent,
                                    enum journal_node_kind kind, const char *name, size_t room);

/* Likewise. Accepts NULL, and returns it if the journal is full. */
struct journal_reuse *reuse_add_record(const struct journal_node *node);

bool reuse_is_heavy(int64_t ticks);

/* Returns whether a closed node has served long enough to be retired, and if so counts that. */
bool reuse_retires(const struct journal_reuse *reuse, const struct journal_node *node);

/* Moves the figures of a closed node to another of its kind. */
void reuse_move(struct journal_reuse *reuse, struct journal_node *node, struct journal_node *into,
                int64_t now);

/* The node has no figures, and has room for the name. */
void reuse_rename(struct journal_reuse *reuse, struct journal_node *node, const char *name);

/* For the child of a fork. */
void reuse_forget_all(void);

#endif
