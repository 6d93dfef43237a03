#include "core/sums/figures.h"

#include <string.h>

static void stop_clock(int64_t *ticks, int64_t end)
{
    if (*ticks < 0)
        *ticks = wrapping_sum(*ticks, end) > 0 ? wrapping_sum(*ticks, end) : 0;
}

static void settle_node(struct journal_node *node, int64_t end)
{
    if (node->ticks < 0) {
        int64_t open = node->entered >= 0 && end > node->entered ? end - node->entered : 0;
        node->calls += node->uncounted && open;
        node->shortest = node->shortest == INT64_MAX ? open : node->shortest;
        node->longest = open > node->longest ? open : node->longest;
    }
    node->uncounted = false;
    node->entered = node->handle = 0;
    if (node->kind != NODE_ROOT)
        node->successor = 0;
}

const struct record_rules *figures_settle(struct journal_record *record, int64_t end)
{
    const struct source_hooks *owner = rules_owner(record->type);
    struct journal_thread *thread = (void *)record;
    if (owner->settle) {
        owner->settle(record);
    } else if (record->type == RECORD_NODE) {
        settle_node((void *)record, end);
    } else if (record->type == RECORD_THREAD && record->size >= sizeof *thread) {
        thread->envelope.communicator = 0;
        memset(thread->bins, 0, sizeof thread->bins);
    }
    const struct record_rules *rules = rules_for(record);
    for (size_t i = 0; rules && i < rules_item_count(rules); i++) {
        char *item = (char *)record + rules_item_offset(rules, i);
        FOR_EACH_FIELD (field, rules)
            for (size_t at = 0; field->rule == RULE_CLOCK && at < field->bytes; at += sizeof end)
                stop_clock((int64_t *)(item + field->offset + at), end);
    }
    return rules;
}

static void add_word(enum rule rule, void *sum, const void *more)
{
    union {
        uint64_t word;
        double real;
    } a, b;
    memcpy(&a, sum, sizeof a);
    memcpy(&b, more, sizeof b);
    if (rule == RULE_ADD || rule == RULE_CLOCK || rule == RULE_ADD_WHOLE)
        a.word += b.word;
    else if (rule == RULE_ADD_REAL)
        a.real += b.real;
    else if (rule == RULE_ANY_BITS)
        a.word |= b.word;
    else if (rule == RULE_LEAST ? b.word < a.word : b.word > a.word)
        a = b;
    memcpy(sum, &a, sizeof a);
}

void figures_add(const struct record_rules *rules, void *sum, void *more)
{
    const struct source_hooks *owner = rules_owner(rules->type);
    if (owner->reconcile)
        owner->reconcile(rules->type, sum, more);
    FOR_EACH_FIELD (field, rules)
        for (size_t at = field->offset;
             field->rule > RULE_SAME && at < field->offset + field->bytes; at += sizeof(uint64_t))
            add_word(field->rule, (char *)sum + at, (const char *)more + at);
}
