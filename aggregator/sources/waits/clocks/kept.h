/* What clock_bounds keeps. Each clock has a few series: one for each of some clocks that it
 * receives from, and one for each of some communicators. A series has a row for each bin of time,
 * and its bins double in width as they become too many. */
#ifndef SOURCES_WAITS_CLOCKS_KEPT_H
#define SOURCES_WAITS_CLOCKS_KEPT_H

#include "model/table.h"

/* A call on the series' own clock. A bin keeps that with the lowest key. */
struct kept_call {
    /* Of a receive: `left_ns` less the time of sending, so the tightest bound is kept. Of a
     * meeting: a hash that all its members have, so they tend to keep the same ones. */
    int64_t key;
    int64_t entered_ns, left_ns; /* of a meeting: the last entry and the first exit on this clock */
    uint32_t bytes, is_alone;
};

enum series_kind {
    SERIES_OF_MESSAGES,
    SERIES_OF_MEETINGS,
    SERIES_KINDS
};

struct call_series {
    uint64_t source;    /* the sender's clock, or the communicator */
    uint64_t priority;  /* a clock keeps the series with the lowest */
    int64_t shift;      /* a call's bin is `left_ns` >> shift */
    struct table calls; /* of kept_call, by time */
};

struct bounded_clock {
    uint64_t id;
    int64_t init_entered_ns, init_left_ns; /* the last entry and the first exit, or NOT_KNOWN */
    struct table series[SERIES_KINDS];     /* by priority */
};

#endif
