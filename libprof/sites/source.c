/* Where in the program its calls are made. Being always on, it also looks after core/stacks/. */
#include "core/pruned.h"
#include "core/rules.h"
#include "core/stacks/modules.h"
#include "core/stacks/open_calls.h"
#include "sites/paths.h"
#include "sites/records.h"

static const struct record_rules records[] = {
    {RECORD_MODULE, {{RULE_SAME, offsetof(struct journal_module, file), 0}}},
    {RECORD_CODE, {{RULE_SAME, offsetof(struct journal_code, file_at), 0}}},
    {RECORD_FRAMES,
     {{RULE_REFERS, FIELD(journal_frame, key.owner)},
      {RULE_REFERS, FIELD(journal_frame, parent)},
      {RULE_SAME, FIELD(journal_frame, key)},
      {RULE_ADD, SPAN(journal_frame, periods, cut_periods)}},
     ITEMS(journal_frames, frames, journal_frame, key.kind)},
    {RECORD_CALL_SITE,
     {{RULE_REFERS, FIELD(journal_call_site, node)},
      {RULE_REFERS, FIELD(journal_call_site, key.owner)},
      {RULE_SAME, FIELD(journal_call_site, key)},
      {RULE_ADD, FIELD(journal_call_site, calls)},
      {RULE_ADD, FIELD(journal_call_site, sent)},
      {RULE_CLOCK, FIELD(journal_call_site, ticks)}}},
    {RECORD_CALL_PATH,
     {{RULE_REFERS, SPAN(journal_call_path, frame, site)},
      {RULE_SAME, SPAN(journal_call_path, kind, name)},
      {RULE_CLOCK, FIELD(journal_call_path, ticks)}},
     .refers_to_items = true},
    {0},
};
_Static_assert(offsetof(struct journal_frames, taken) == offsetof(struct journal_chunk, taken),
               "chunks begin alike");

static bool is_gone(const struct pruned *pruned, uint32_t node)
{
    return node >= pruned->copy->used || pruned_away(pruned->copy, node);
}

static bool prune(struct journal_record *record, const struct pruned *pruned)
{
    struct journal_call_path *path = (void *)record;
    if (record->type == RECORD_FRAMES) {
        struct journal_frame *frames = ((struct journal_frames *)record)->frames;
        for (struct journal_frame *frame = frames; frame < frames + FRAMES_IN_CHUNK; frame++)
            if (frame->key.kind == FRAME_ROOT && frame->key.owner < pruned->copy->used)
                frame->key.owner = pruned_region(pruned->copy, frame->key.owner);
    } else if (record->type == RECORD_CALL_SITE) {
        return !is_gone(pruned, ((struct journal_call_site *)record)->node);
    } else if (record->type == RECORD_CALL_PATH) {
        if (path->kind != PATH_OF_MPI && path->node < pruned->copy->used)
            path->node = pruned_survivor(pruned->copy, path->node);
        return !is_gone(pruned, path->node);
    }
    return true;
}

/* It may have been cancelled in a call. */
static void thread_ends(struct thread *thread)
{
    (void)thread;
    open_call_ends();
}

const struct source_hooks sites_hooks = {
    .features = FEATURE_ALWAYS,
    .objects_loaded = modules_notice_load,
    .flush = open_call_take_back,
    .forked = paths_after_fork,
    .looked = paths_look,
    .call_may_hang = paths_open,
    .thread_ends = thread_ends,
    .records = records,
    .prune = prune,
};
