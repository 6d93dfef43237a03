#include "core/backlog.h"

#include <stddef.h>

static void (*catch_ups[4])(void); /* more than there are back ends */
static unsigned catch_up_count;

void backlog_offer(void (*catch_up)(void))
{
    unsigned at = __atomic_fetch_add(&catch_up_count, 1, __ATOMIC_RELAXED);
    if (at < sizeof catch_ups / sizeof *catch_ups)
        __atomic_store_n(&catch_ups[at], catch_up, __ATOMIC_RELEASE);
}

void backlog_clear(void)
{
    for (size_t i = 0; i < sizeof catch_ups / sizeof *catch_ups; i++)
        if (__atomic_load_n(&catch_ups[i], __ATOMIC_ACQUIRE))
            catch_ups[i]();
}
