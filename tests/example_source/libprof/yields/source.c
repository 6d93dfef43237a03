/* An example of a source in a rank: counts the calls of sched_yield in each region. */
#include "core/rules.h"
#include "core/tree/tree.h"
#include "yields/records.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

struct yielding_thread {
    struct map records; /* region + 1 -> record */
};
SOURCE_THREAD_STATE(yields, struct yielding_thread)

/* Returns NULL if there is no room. */
static struct journal_yields *record_of(struct thread *thread, uint32_t region)
{
    struct map *records = &yields_state(thread)->records;
    struct journal_yields **known = map_find(records, region + 1);
    if (known)
        return *known;
    struct journal_yields *yields =
        tree_has_room_for_regions() ? process_append(sizeof *yields) : NULL;
    if (!yields || !(known = map_put(records, region + 1))) {
        process_note_gap(GAP_JOURNAL_FULL, NULL);
        return NULL;
    }
    yields->region = region;
    journal_publish(&yields->record, RECORD_YIELDS);
    return *known = yields;
}

__attribute__((visibility("default"))) int sched_yield(void)
{
    bool is_on = (process.features & FEATURE_REGIONS) && !process_is_paused();
    struct thread *thread = is_on ? thread_self() : NULL;
    struct journal_yields *yields = thread ? record_of(thread, thread_region(thread)) : NULL;
    if (yields)
        yields->calls++;
    return (int)syscall(SYS_sched_yield);
}

static const struct record_rules records[] = {
    {RECORD_YIELDS,
     {{RULE_REFERS, FIELD(journal_yields, region)}, {RULE_ADD, FIELD(journal_yields, calls)}}},
    {0},
};

const struct source_hooks yields_hooks = {.features = FEATURE_REGIONS, .records = records};
