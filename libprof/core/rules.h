/* What the fields of each type of record mean, to those who add journals up or take excerpts. A
 * child with a record that has no rules is never added to a sum, and stays a file of its own. */
#ifndef CORE_RULES_H
#define CORE_RULES_H

#include "core/source.h"

/* A field with no rule keeps the value of the first child. */
enum rule {
    RULE_NONE,
    /* Records are equal if they agree in these. */
    RULE_REFERS, /* to another record, or is 0 */
    RULE_SAME,
    /* The rest are words. Of the first two, an excerpt has what was added during its spans. */
    RULE_ADD,
    RULE_CLOCK, /* recorded ticks, kept as a node's are: negative just while it runs */
    RULE_ADD_WHOLE,
    RULE_ADD_REAL,
    RULE_LEAST,
    RULE_MOST,
    RULE_ANY_BITS,
};

struct field_rule {
    uint8_t rule;
    uint16_t offset, bytes; /* 0 bytes: up to the record's end */
};

#define SPAN(type, first, last)                                                                  \
    offsetof(struct type, first), offsetof(struct type, last) + sizeof((struct type *)0)->last - \
                                      offsetof(struct type, first)
#define FIELD(type, field) SPAN(type, field, field)
#define REST(type) sizeof(struct type), 0

/* How a record begins that holds an array of items, which are added up one by one. */
struct journal_chunk {
    struct journal_record record;
    uint32_t taken;
};

enum {
    LEAST_ITEM_BYTES = 32,
    MOST_FIELD_RULES = 10,
};

struct items {
    uint16_t first, bytes, count;
    uint16_t mark, mark_bytes; /* a field that is 0 until the item is finished */
};

#define ITEMS(chunk, array, item, mark)                                               \
    {                                                                                 \
        offsetof(struct chunk, array), sizeof(struct item),                           \
            sizeof((struct chunk *)0)->array / sizeof(struct item), FIELD(item, mark) \
    }

struct record_rules {
    uint8_t type;
    struct field_rule fields[MOST_FIELD_RULES + 1]; /* in a chunk, of each item */
    struct items items;                             /* zeros but in a chunk */
    bool refers_to_items;
    bool has_endless_names; /* see the hook `widen`; a pointer here would cost each start-up */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares that name */
#define FOR_EACH_FIELD(field, rules) \
    for (const struct field_rule *field = (rules)->fields; field->rule; field++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns the source that has that type of record. For any other, one with no hooks. */
const struct source_hooks *rules_owner(unsigned type);

/* Returns NULL if the record has no rules, or is too small for them. */
const struct record_rules *rules_for(const struct journal_record *record);

/* A record that is no chunk is its own one item. */
static inline size_t rules_item_count(const struct record_rules *rules)
{
    return rules->items.count ? rules->items.count : 1;
}

static inline size_t rules_item_offset(const struct record_rules *rules, size_t index)
{
    return rules->items.first + index * rules->items.bytes;
}

/* What the distance between two means adds to the squared differences from the common one. */
static inline double squares_between(uint64_t count, int64_t total, uint64_t more,
                                     int64_t more_total)
{
    if (!count || !more)
        return 0;
    double off = (double)total / (double)count - (double)more_total / (double)more;
    return off * off * (double)count * (double)more / ((double)count + (double)more);
}

/* A scribbled figure may overflow. */
static inline int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

#endif
