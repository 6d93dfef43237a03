#include "core/rules.h"

/* clang-format off */
#define NODE_RULES                                     \
    {RULE_REFERS, FIELD(journal_node, parent)},        \
    {RULE_REFERS, FIELD(journal_node, anchor)},        \
    {RULE_SAME, SPAN(journal_node, kind, has_symbol)}, \
    {RULE_ADD, FIELD(journal_node, calls)},            \
    {RULE_CLOCK, FIELD(journal_node, ticks)},          \
    {RULE_LEAST, FIELD(journal_node, shortest)},       \
    {RULE_MOST, FIELD(journal_node, longest)}
/* clang-format on */

static const struct record_rules own_records[] = {
    {RECORD_NODE, {NODE_RULES, {RULE_SAME, REST(journal_node)}}},
    /* In a sum, `current` tells a process's threads apart. */
    {RECORD_THREAD,
     {{RULE_SAME, FIELD(journal_thread, current)},
      {RULE_ADD, SPAN(journal_thread, gpu_call_ticks, gpu_wait_ticks)}}},
    {RECORD_GAP,
     {{RULE_SAME, FIELD(journal_gap_count, gap)},
      {RULE_ADD_WHOLE, FIELD(journal_gap_count, count)}}},
    {0},
};

static const struct record_rules node_with_traffic = {
    RECORD_NODE,
    {NODE_RULES,
     {RULE_ADD, sizeof(struct journal_node), sizeof(struct journal_traffic)},
     {RULE_SAME, sizeof(struct journal_node) + sizeof(struct journal_traffic), 0}}};

static const struct record_rules *find(const struct record_rules *list, unsigned type)
{
    for (; list && list->type; list++)
        if (list->type == type)
            return list;
    return NULL;
}

const struct source_hooks *rules_owner(unsigned type)
{
    static const struct source_hooks nobody;
    if (find(own_records, type))
        return &nobody;
    for (const struct source_hooks *const *source = source_list; *source; source++)
        if (find((*source)->records, type))
            return *source;
    return &nobody;
}

static bool fits(const struct record_rules *rules, uint32_t size)
{
    if (rules->items.count)
        return rules_item_offset(rules, rules->items.count) <= size;
    FOR_EACH_FIELD (field, rules)
        if (field->offset + (field->bytes ? field->bytes : 1U) > size)
            return false;
    return true;
}

const struct record_rules *rules_for(const struct journal_record *record)
{
    unsigned type = __atomic_load_n(&record->type, __ATOMIC_ACQUIRE);
    bool has_traffic =
        type == RECORD_NODE && ((const struct journal_node *)record)->kind == NODE_MPI;
    const struct record_rules *rules = has_traffic ? &node_with_traffic : find(own_records, type);
    if (!rules)
        rules = find(rules_owner(type)->records, type);
    return rules && rules->fields->rule && fits(rules, record->size) ? rules : NULL;
}
