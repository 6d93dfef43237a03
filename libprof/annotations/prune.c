#include "annotations/prune.h"

#include "annotations/records.h"
#include "core/tree/tree.h"
#include "gpu/records.h"
#include "openmp/records.h"
#include "sampling/flops/records.h"
#include "sampling/records.h"

/* In the copy, a node's `handle` holds these. */
enum {
    IS_DROPPED = 1,
    IS_IN_BRANCH = 2,
    IS_ON_MAIN_THREAD = 4,
};

static void *record_at(struct journal_header *copy, uint32_t offset)
{
    return (char *)copy + offset;
}

static bool is_dropped(struct journal_header *copy, uint32_t node)
{
    return node && ((struct journal_node *)record_at(copy, node))->handle & IS_DROPPED;
}

/* A dropped node's parent has been mended already. */
static uint32_t survivor(struct journal_header *copy, uint32_t node)
{
    return is_dropped(copy, node) ? ((struct journal_node *)record_at(copy, node))->parent : node;
}

static uint32_t surviving_region(struct journal_header *copy, uint32_t region)
{
    uint32_t offset = survivor(copy, region);
    const struct journal_node *node = record_at(copy, offset);
    return offset && node->kind == NODE_ROOT ? node->anchor : offset;
}

static void mend_root(struct journal_header *copy, struct journal_node *root)
{
    const struct journal_thread *thread = record_at(copy, root->parent);
    const struct journal_node *anchor = record_at(copy, root->anchor);
    root->handle = (thread->tid == copy->pid ? IS_ON_MAIN_THREAD : 0) |
                   (root->anchor ? anchor->handle & IS_IN_BRANCH : 0);
    root->anchor = surviving_region(copy, root->anchor);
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
    uint32_t place = ((struct journal_node *)record_at(copy, node->parent))->handle & ~IS_DROPPED;
    enum jobprof_choice choice =
        node->kind == NODE_PMIX ? JOBPROF_DROP
                                : ask(choose, context, subject_of(node), tree_name(node), place);
    node->handle = place | (choice == JOBPROF_KEEP_BRANCH ? IS_IN_BRANCH : 0);
    node->parent = survivor(copy, node->parent);
    node->depth = ((struct journal_node *)record_at(copy, node->parent))->depth + 1;
    if (choice == JOBPROF_DROP) {
        node->handle |= IS_DROPPED;
        node->record.type = RECORD_UNFINISHED;
    }
}

/* Returns whether a record that is no node is to stay. */
static bool mend(struct journal_header *copy, struct journal_record *record, bool keeps_gpu)
{
    if (record->type == RECORD_THREAD) {
        struct journal_thread *thread = (void *)record;
        thread->current = thread->current < copy->used ? survivor(copy, thread->current) : 0;
    } else if (record->type == RECORD_GPU_TOTALS) {
        struct journal_gpu_totals *totals = (void *)record;
        totals->region = surviving_region(copy, totals->region);
        return keeps_gpu;
    } else if (record->type == RECORD_FRAMES) {
        struct journal_frame *frames = ((struct journal_frames *)record)->frames;
        for (struct journal_frame *frame = frames; frame < frames + FRAMES_IN_CHUNK; frame++)
            if (frame->key.kind == FRAME_ROOT && frame->key.owner < copy->used)
                frame->key.owner = surviving_region(copy, frame->key.owner);
    } else if (record->type == RECORD_COUNTERS) {
        struct journal_counters *counters = (void *)record;
        counters->node = survivor(copy, counters->node);
    } else if (record->type == RECORD_GPU_DEVICE) {
        return keeps_gpu;
    } else if (record->type == RECORD_FLOP_WINDOWS || record->type == RECORD_TALLIES ||
               record->type == RECORD_DECLARED_WORK) {
        return false; /* no config of Caliper's has rooflines */
    } else if (record->type == RECORD_REUSE) {
        const struct journal_reuse *reuse = (void *)record;
        return !is_dropped(copy, reuse->node) && !is_dropped(copy, reuse->folded_into);
    } else if (record->type == RECORD_LOOP) {
        return !is_dropped(copy, ((struct journal_loop *)record)->region);
    } else if (record->type == RECORD_TEAM_MEMBER) {
        return !is_dropped(copy, ((struct journal_team_member *)record)->region);
    }
    return true;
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
        if (!mend(copy, record, keeps_gpu))
            record->type = RECORD_UNFINISHED;
}
