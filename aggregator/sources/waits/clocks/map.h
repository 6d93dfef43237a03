/* Turns the times of one clock into those of the common clock. */
#ifndef SOURCES_WAITS_CLOCKS_MAP_H
#define SOURCES_WAITS_CLOCKS_MAP_H

#include "model/table.h"

/* Times are brought within 0 and this, so that differences and their sums cannot overflow. */
#define LATEST_CLOCK_NS ((INT64_C(1) << 62) - 1)

static inline int64_t sound_clock_ns(int64_t ns)
{
    return ns < 0 ? 0 : ns > LATEST_CLOCK_NS ? LATEST_CLOCK_NS : ns;
}

static inline int64_t whole_span_ns(double ns)
{
    return ns > 0x1p61 ? INT64_C(1) << 61 : ns > -0x1p61 ? (int64_t)ns : -(INT64_C(1) << 61);
}

/* A point of a map, and the common clock's rate from there on. */
struct clock_knot {
    int64_t own_ns, common_ns;
    double rate;
};

/* Without knots it is the identity. Both times rise from knot to knot. */
struct clock_map {
    struct table knots;
    double rate_before;
};

extern const struct schema clock_knot_schema;

/* Returns the time on the common clock, which never falls as `ns` rises. `map` may be NULL. */
int64_t clock_map_ns(const struct clock_map *map, int64_t ns);

#endif
