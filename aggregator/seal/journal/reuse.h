/* Which region a record means, where it points at a node that has served several. */
#ifndef SEAL_JOURNAL_REUSE_H
#define SEAL_JOURNAL_REUSE_H

#include "seal/journal/reader.h"

struct reuses {
    const struct journal_copy *journal;
    const struct journal_reuse **of_nodes; /* for each JOURNAL_ALIGN bytes; NULL if there is none */
};

struct reuses reuses_read(const struct journal_copy *journal);
void reuses_destroy(struct reuses *reuses);

/* Returns NULL unless figures have been moved out of that node. Any offset will do. */
const struct journal_reuse *reuses_find(const struct reuses *reuses, uint32_t node);

/* Returns the node that has the figures of what happened in `node` at the time `ticks`. */
uint32_t reuses_node_at_time(const struct reuses *reuses, uint32_t node, int64_t ticks);

/* Likewise for a record that lies at `record`, and has gathered figures since it was added. */
uint32_t reuses_node_of_record(const struct reuses *reuses, uint32_t node, uint32_t record);

#endif
