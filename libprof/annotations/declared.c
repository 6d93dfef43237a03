#include "annotations/declared.h"

#include "annotations/records.h"
#include "annotations/state.h"
#include "core/tree/tree.h"

static bool is_amount(double amount)
{
    return amount >= 0 && amount < 1e100;
}

static struct journal_declared_work *record_of(struct thread *thread, uint32_t region)
{
    struct journal_declared_work **known = map_find(&annotations_state(thread)->declared, region);
    if (known)
        return *known;
    struct journal_declared_work *work =
        tree_has_room_for_regions() ? process_append(sizeof *work) : NULL;
    if (!work || !(known = map_put(&annotations_state(thread)->declared, region)))
        return NULL;
    work->region = region;
    journal_publish(&work->record, RECORD_DECLARED_WORK);
    return *known = work;
}

void declared_add(double flops, double bytes)
{
    struct thread *thread = process_is_paused() ? NULL : thread_self();
    if (!thread)
        return;
    uint32_t region = thread_region(thread);
    struct journal_declared_work *work =
        region && is_amount(flops) && is_amount(bytes) ? record_of(thread, region) : NULL;
    if (!work) {
        process_note_gap(GAP_WORK_IGNORED, region ? tree_name(thread_node(thread, region)) : NULL);
        return;
    }
    work->flops += flops;
    work->bytes += bytes;
}
