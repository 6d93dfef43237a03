#include "annotations/prune.h"

#include "annotations/records.h"
#include "core/pruned.h"
#include "core/rules.h"
#include "core/tree/tree.h"

/* In the copy, a node's `handle` holds these beside PRUNED_AWAY. */
enum {
    IS_IN_BRANCH = 2,
    IS_ON_MAIN_THREAD = 4,
};

static void *record_at(struct journal_header *copy, uint32_t offset)
{
    return (char *)copy + offset;
}

static void mend_root(struct journal_header *copy, struct journal_node *root)
{
    const struct journal_thread *thread = record_at(copy, root->parent);
    const struct journal_node *anchor = record_at(copy, root->anchor);
    root->handle = (thread->tid == copy->pid ? IS_ON_MAIN_THREAD : 0) |
                   (root->anchor ? anchor->handle & IS_IN_BRANCH : 0);
    root->anchor = pruned_region(copy, root->anchor);
    anchor = record_at(copy, root->anchor);
    root->depth = root->anchor ? anchor->depth : 0;
}

static enum jobprof_subject subject_of(const struct journal_node *node)
{
    if (node->kind == NODE_REGION || node->kind == NODE_DETACHED)
        return JOBPROF_REGION;
    bool is_gpu_call = node->kind == NODE_GPU_CALL || node->kind == NODE_GPU_WAIT;
    return is_gpu_call ? JOBPROF_GPU_WORK : JOBPROF_MPI_CALL;
}

static enum jobprof_choice ask(jobprof_chooser *choose, void *context, enum jobprof_subject subject,
                               const char *name, uint32_t place)
{
    return choose(context, &(struct jobprof_candidate){subject, name, (place & IS_IN_BRANCH) != 0,
                                                       (place & IS_ON_MAIN_THREAD) != 0});
}

static void judge_node(struct journal_header *copy, struct journal_node *node,
                       jobprof_chooser *choose, void *context)
{
    uint32_t place = ((struct journal_node *)record_at(copy, node->parent))->handle & ~PRUNED_AWAY;
    enum jobprof_choice choice =
        node->kind == NODE_PMIX ? JOBPROF_DROP
                                : ask(choose, context, subject_of(node), tree_name(node), place);
    node->handle = place | (choice == JOBPROF_KEEP_BRANCH ? IS_IN_BRANCH : 0);
    node->parent = pruned_survivor(copy, node->parent);
    node->depth = ((struct journal_node *)record_at(copy, node->parent))->depth + 1;
    if (choice == JOBPROF_DROP) {
        node->handle |= PRUNED_AWAY;
        node->record.type = RECORD_UNFINISHED;
    }
}

static bool refers_to_what_is_gone(struct journal_header *copy, const struct journal_record *record)
{
    const struct record_rules *rules = rules_for(record);
    for (size_t i = 0; rules && i < rules_item_count(rules); i++) {
        const char *item = (const char *)record + rules_item_offset(rules, i);
        FOR_EACH_FIELD (field, rules) {
            const uint32_t *to = (const void *)(item + field->offset);
            for (size_t k = 0; field->rule == RULE_REFERS && k < field->bytes / sizeof *to; k++)
                if (to[k] && to[k] < copy->used &&
                    ((struct journal_record *)record_at(copy, to[k]))->type == RECORD_UNFINISHED)
                    return true;
        }
    }
    return false;
}

/* Returns whether a record that is no node is to stay. */
static bool mend(const struct pruned *pruned, struct journal_record *record)
{
    struct journal_header *copy = pruned->copy;
    struct journal_thread *thread = (void *)record;
    const struct journal_reuse *reuse = (void *)record;
    const struct source_hooks *owner = rules_owner(record->type);
    switch (record->type) {
    case RECORD_THREAD:
        thread->current = thread->current < copy->used ? pruned_survivor(copy, thread->current) : 0;
        return true;
    case RECORD_REUSE:
        return !pruned_away(copy, reuse->node) && !pruned_away(copy, reuse->folded_into);
    case RECORD_LOOP:
        return !pruned_away(copy, ((struct journal_loop *)record)->region);
    case RECORD_DECLARED_WORK:
        return false; /* no config of Caliper's has rooflines */
    default:
        return owner->prune ? owner->prune(record, pruned) : !refers_to_what_is_gone(copy, record);
    }
}

void prune_journal(struct journal_header *copy, jobprof_chooser *choose, void *context)
{
    FOR_EACH_RECORD (record, copy) {
        struct journal_node *node = (void *)record;
        if (record->type == RECORD_NODE && node->kind == NODE_ROOT)
            mend_root(copy, node);
        else if (record->type == RECORD_NODE)
            judge_node(copy, node, choose, context);
    }
    bool keeps_gpu = ask(choose, context, JOBPROF_GPU_WORK, "", IS_IN_BRANCH | IS_ON_MAIN_THREAD) !=
                     JOBPROF_DROP;
    FOR_EACH_RECORD (record, copy)
        if (record->type != RECORD_NODE && !mend(&(struct pruned){copy, keeps_gpu}, record))
            record->type = RECORD_UNFINISHED;
}
