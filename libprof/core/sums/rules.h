/* How each type of record is added up. A journal with a record of any other type stays a file of
 * its own, so a new type needs its rules here. */
#ifndef CORE_SUMS_RULES_H
#define CORE_SUMS_RULES_H

#include "journal/sum_layout.h"

#include <stdbool.h>

/* Beside the types of record. Frames and tallies lie in chunks, but are added up one by one. */
enum {
    ITEM_MPI_NODE = 64,
    ITEM_FRAME,
    ITEM_TALLY,
};

/* A field with no rule keeps the value of the first child. */
enum rule {
    /* Records are equal if they agree in these. */
    RULE_REFERS, /* to another record, or is 0 */
    RULE_SAME,
    /* The rest are words. */
    RULE_ADD,
    RULE_ADD_REAL,
    RULE_LEAST,
    RULE_MOST,
    RULE_ANY_BITS,
};

struct field_rule {
    uint8_t type, rule;
    uint16_t offset, bytes; /* 0 bytes: up to the record's end */
};

struct rules {
    const struct field_rule *first, *end;
    unsigned type;
};

/* Returns the rules for a record of a sum. There are none if its type is unknown, or it is too
 * small for them. */
struct rules sum_rules_for(const struct journal_record *record);
struct rules sum_rules_of(unsigned type);

/* Makes a child's record fit for a sum: ends at the time `end` what it had left open, and clears
 * what only its writer needed. */
void sum_settle(struct journal_record *record, int64_t end);

/* Adds `more`, which it may change, to an equal record. */
void sum_add_figures(struct rules found, void *sum, void *more);

#endif
