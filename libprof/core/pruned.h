/* A private copy of the journal from which nodes have been taken out, as the sources see it when
 * they mend their records. */
#ifndef CORE_PRUNED_H
#define CORE_PRUNED_H

#include "journal/layout.h"

/* In the `handle` of such a node. Its `parent` is the nearest node that stays. */
enum {
    PRUNED_AWAY = 1
};

struct pruned {
    struct journal_header *copy;
    bool keeps_device_work;
};

static inline const struct journal_node *pruned_node(const struct journal_header *copy, uint32_t at)
{
    return (const void *)((const char *)copy + at);
}

static inline bool pruned_away(const struct journal_header *copy, uint32_t node)
{
    return node && pruned_node(copy, node)->handle & PRUNED_AWAY;
}

static inline uint32_t pruned_survivor(const struct journal_header *copy, uint32_t node)
{
    return pruned_away(copy, node) ? pruned_node(copy, node)->parent : node;
}

/* The same for a region, which gives a region or 0. */
static inline uint32_t pruned_region(const struct journal_header *copy, uint32_t region)
{
    uint32_t offset = pruned_survivor(copy, region);
    const struct journal_node *node = pruned_node(copy, offset);
    return offset && node->kind == NODE_ROOT ? node->anchor : offset;
}

#endif
