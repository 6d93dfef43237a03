#include "seal/journal/reuse.h"

#include "model/rows.h"
#include "util/alloc.h"

#include <stdlib.h>

static bool is_sound(const struct journal_copy *journal, const struct journal_reuse *reuse)
{
    const struct journal_node *from = journal_record_at(journal, reuse->node, RECORD_NODE);
    const struct journal_node *into = journal_record_at(journal, reuse->folded_into, RECORD_NODE);
    return from && into && from->kind == into->kind && from->kind != NODE_ROOT &&
           from->depth == into->depth;
}

struct reuses reuses_read(const struct journal_copy *journal)
{
    struct reuses reuses = {journal};
    const struct journal_reuse *reuse;
    for (uint32_t at = 0; (reuse = journal_next(journal, &at, RECORD_REUSE));) {
        if (!is_sound(journal, reuse))
            continue;
        if (!reuses.of_nodes)
            reuses.of_nodes =
                xcalloc(journal->size / JOURNAL_ALIGN, sizeof(struct journal_reuse *));
        reuses.of_nodes[reuse->node / JOURNAL_ALIGN] = reuse;
    }
    return reuses;
}

void reuses_destroy(struct reuses *reuses)
{
    free(reuses->of_nodes);
    reuses->of_nodes = NULL;
}

const struct journal_reuse *reuses_find(const struct reuses *reuses, uint32_t node)
{
    return reuses->of_nodes && node < reuses->journal->size ? reuses->of_nodes[node / JOURNAL_ALIGN]
                                                            : NULL;
}

/* Figures move once for each region around them, but a damaged journal may have a cycle. */
static uint32_t follow(const struct reuses *reuses, uint32_t node, int64_t ticks, uint32_t record)
{
    const struct journal_reuse *reuse;
    for (int moves = 0; moves < MOST_TREE_DEPTH && (reuse = reuses_find(reuses, node)) &&
                        ticks <= reuse->since && record < reuse->used;
         moves++)
        node = reuse->folded_into;
    return node;
}

uint32_t reuses_node_at_time(const struct reuses *reuses, uint32_t node, int64_t ticks)
{
    return follow(reuses, node, ticks, 0);
}

uint32_t reuses_node_of_record(const struct reuses *reuses, uint32_t node, uint32_t record)
{
    return follow(reuses, node, INT64_MIN, record);
}
