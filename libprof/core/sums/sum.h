/* Adds journals up, in private memory: the figures of equal records are added, and other records
 * are copied. Any bytes are safe to add, as a child may have scribbled on its journal.
 * journal/sum_layout.h describes the result. Safe in a signal handler; may change errno. */
#ifndef CORE_SUMS_SUM_H
#define CORE_SUMS_SUM_H

#include "core/map.h"
#include "journal/sum_layout.h"

#include <stdbool.h>

struct sum {
    struct journal_header *header;
    uint32_t capacity;
    uint32_t crowded_from; /* bytes, past which few new regions get a record */
    struct map index;      /* hash of what identifies a record -> its offset */
    uint32_t widening;     /* records whose rules can widen them */
    uint32_t chunks[8];    /* the latest of each type, or 0 */
};

enum {
    EMPTY_SUM_BYTES = sizeof(struct journal_header) + JOURNAL_ALIGN,
    /* A sum grows by no more than a child's records and this. */
    SUM_SLACK = 8192,
};

/* Makes an empty sum for children like that one, in zeroed memory. */
void sum_start(struct journal_header *header, const struct journal_header *child);

/* Takes up the sum at `header`, which has room for `capacity` bytes. Close it even on failure. */
bool sum_open(struct sum *sum, struct journal_header *header, uint32_t capacity);
void sum_close(struct sum *sum);

static inline struct journal_sum *sum_record(const struct journal_header *header)
{
    return (struct journal_sum *)(header + 1);
}

/* The bytes of memory that sum_add needs for a journal of that size, the journal's own included. */
static inline size_t sum_scratch_bytes(uint32_t used)
{
    return (size_t)used + used / 8 + JOURNAL_ALIGN;
}

/* Adds the journal at the start of that scratch memory, and spoils it. What it had left open counts
 * until its ending. Returns false, with the sum unchanged, if it does not fit, is damaged or has a
 * record that cannot be added up. */
bool sum_add(struct sum *sum, struct journal_header *child, double ticks_per_ns);

#endif
