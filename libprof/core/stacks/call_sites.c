#include "core/stacks/call_sites.h"

__thread struct journal_call_site *thread_call_site;

void call_site_abandon(const struct thread *thread)
{
    struct journal_call_site *site = thread_call_site;
    if (!site || !site->node || site->ticks >= 0)
        return;
    const struct journal_node *node = thread_node(thread, site->node);
    int64_t ticks = site->ticks + process_now();
    site->ticks = ticks < 0 ? 0 : ticks > node->ticks && node->ticks >= 0 ? node->ticks : ticks;
}
