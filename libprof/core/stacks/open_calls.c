#include "core/stacks/open_calls.h"

#include "core/stacks/thinning.h"

enum {
    KINDS_OF_CALL = 61,
    /* In milliseconds. */
    BURST = 200,      /* of debt, that any call may add to */
    RARE_CALL = 1000, /* one that has had no walk for so long goes before the others, */
    MOST_DEBT = 3000, /* up to this */
    RETRY = 5,
};

__thread struct open_call open_call;

static struct walk_budget budget;
static int64_t walked_at[KINDS_OF_CALL];

static bool can_afford(const int64_t *last_walk, int64_t now)
{
    int64_t millisecond = ticks_in_a_millisecond(), debt = walk_budget_debt(&budget, now);
    const struct journal_header *header = process.journal.header;
    bool is_young = now - header->start_ticks < BURST * millisecond;
    if (is_young && !header->identity.is_first)
        return false;
    return debt < BURST * millisecond ||
           (debt < MOST_DEBT * millisecond && now - *last_walk > RARE_CALL * millisecond);
}

void open_call_consider(struct thread *thread, const struct plain_call *call, int64_t now)
{
    int64_t *last_walk = &walked_at[(uintptr_t)call / sizeof *call % KINDS_OF_CALL];
    open_call.latest = call;
    if (thread_call_frame || process_is_paused() || !can_afford(last_walk, now)) {
        open_call.due = now + RETRY * ticks_in_a_millisecond();
        return;
    }
    open_call_ends();
    open_call.due = 0;
    *last_walk = now;
    CALL_SOURCES(call_may_hang, thread, call, now);
    walk_budget_charge(&budget, now);
}

void open_call_take_back(void)
{
    int64_t began = open_call.began;
    int64_t *clock = __atomic_exchange_n(&open_call.clock, NULL, __ATOMIC_SEQ_CST);
    if (clock)
        *clock += began;
}
