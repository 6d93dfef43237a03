/* A sum: one journal that stands for many children of a rank that have ended.
 *
 * Adding children to it takes three stages, and a kill may come between any two. Each child's
 * header gets a fresh `sum_token`; a new file with that token replaces the sum; the children's
 * files are removed. So a journal whose token is that of a sum is in that sum already. */
#ifndef JOURNAL_SUM_LAYOUT_H
#define JOURNAL_SUM_LAYOUT_H

#include "journal/layout.h"

#include <stdbool.h>

#define SUM_PREFIX "children-"

enum {
    RECORD_SUM = 21
};

/* Tokens of one kind of children rise with time. */
static inline uint64_t sum_token_at(uint64_t kind, int64_t monotonic_ns)
{
    return (uint64_t)(monotonic_ns / 1000) << 16 | (uint16_t)kind;
}

static inline bool sum_token_is_reached(uint64_t token, uint64_t sums)
{
    return (uint16_t)token == (uint16_t)sums && token <= sums;
}

/* What is to become of a child's journal, once the child has gone. */
enum journal_fate {
    FATE_OPEN,
    FATE_AWAITS_ENDING, /* which its parent may be about to write */
    FATE_KEPT,          /* as a file of its own */
};

/* A sum's first record. Its header has the earliest start, the latest end, and the command of the
 * child that lived longest. */
struct journal_sum {
    struct journal_record record;
    uint32_t kept;     /* children of its kind that were left out of it */
    uint32_t untraced; /* children in it whose traces were dropped */
    uint64_t kept_bytes;
    int64_t longest_ns;
    /* In regions with a new name, once it is crowded: all, and since the last that was let in. */
    int64_t crowded_ticks, waiting_ticks;
    uint64_t lineage; /* its first token, which tells a later sum of the same name from another */
};

#endif
