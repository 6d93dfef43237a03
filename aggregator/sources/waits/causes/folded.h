/* Where a sample's calls and accounts belong, once their nodes have served other regions. */
#ifndef SOURCES_WAITS_CAUSES_FOLDED_H
#define SOURCES_WAITS_CAUSES_FOLDED_H

#include "mpi/waits/activity/records.h"
#include "seal/journal/tables.h"
#include "sources/waits/sampled/sample.h"

static inline int64_t end_of_account(const struct sampled_exchange *exchange)
{
    bool receives = exchange->kind == SAMPLED_RECEIVE && exchange->entry_ns != NOT_KNOWN;
    return receives ? exchange->entry_ns : exchange->posted_ns;
}

/* Returns the node that has the figures of what happened in `node` at that time. */
uint32_t folded_node(const struct sealed_process *process, uint32_t node, int64_t unix_ns);

/* The tree's row of the region that a node served last, or NOT_KNOWN. */
int64_t folded_own_row(const struct sealed_process *process, uint32_t node);

/* For each JOURNAL_ALIGN bytes of the journal: the latest call site of the node there, or 0.
 * It is NULL if no node has been reused. Free it. */
uint32_t *folded_sites(const struct sealed_process *process);

/* As folded_node, for a call site or a node. */
uint32_t folded_place(const struct sealed_process *process, const uint32_t *sites, uint32_t place,
                      int64_t unix_ns);

/* Makes the accounts of the rank's sample refer to the folded regions where they should. `all` has
 * the ACTIVITIES by their numbers, and gets those that this needs. */
void folded_renumber(const struct sealed_process *process, union journal_activity *all);

#endif
