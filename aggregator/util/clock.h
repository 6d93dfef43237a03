/* Clocks in seconds, for deadlines and budgets. */
#ifndef UTIL_CLOCK_H
#define UTIL_CLOCK_H

#include "journal/ticks.h"

static inline double seconds_on(clockid_t clock)
{
    return (double)clock_ns(clock) / 1e9;
}

#endif
