/* Puts the time between two looks down to its causes. This is arithmetic alone, in whole numbers: a
 * program may trap floating-point exceptions. */
#ifndef SPLIT_INTERVAL_H
#define SPLIT_INTERVAL_H

#include "split/records.h"

/* What was measured over the interval, in nanoseconds. */
struct interval {
    int64_t in[PLACES];    /* these add up to its length */
    enum place last_place; /* of the stretch that ended it */
    int64_t last_ns;
    int64_t cpu_ns;
    int64_t earlier_cpu_ns; /* a part of that, from before the last stretch for certain */
    int64_t ready_ns;       /* a part of the time off the CPU */
    int64_t company_ns;     /* for which other threads worked */
    int64_t user_ticks_ns, kernel_ticks_ns;
    int64_t counts[SPENT_COUNTS];
};

struct causes {
    int64_t ns[SPENT_KINDS];
    int64_t off_in_waits_ns; /* the part of helped and blocked time that lay in calls that wait */
    int64_t cpu_in_calls_ns; /* those on files included */
};

/* `history` has where the thread's earlier ticks fell, and is brought up to date. */
struct causes interval_explain(const struct interval *interval, struct thread_reading *history);

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t within(int64_t value, int64_t most)
{
    return value > 0 && most > 0 ? least(value, most) : 0;
}

/* value * part / whole, where part is no more than whole. */
static inline int64_t share_of(int64_t value, int64_t part, int64_t whole)
{
    if (!value || part <= 0 || part >= whole)
        return part > 0 ? value : 0;
    return (int64_t)((__int128)value * part / whole);
}

#endif
