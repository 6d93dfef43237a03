/* The one clock of a launch's traces on a node. Its processes have each compared the cycle counter
 * with CLOCK_MONOTONIC now and then. All their points make one rising line, so ranks agree however
 * NTP has steered the clock, and one offset turns that into real time, so no step reorders them. */
#ifndef SEAL_TRACE_CLOCK_H
#define SEAL_TRACE_CLOCK_H

#include "model/trace.h"
#include "seal/trace/reader.h"

struct trace_clock {
    struct table points;  /* pairs of ticks and monotonic ns */
    struct table offsets; /* pairs whose first is real time less monotonic time */
    int64_t unix_offset_ns;
    double rate_before, rate_after; /* in ns a tick, outside the points */
    struct trace_clock_row quality;
};

void trace_clock_init(struct trace_clock *clock);
void trace_clock_add_process(struct trace_clock *clock, const struct journal_header *journal,
                             struct spooled_trace *trace);

/* After the last process. The present is one more point, unless the node has restarted. */
void trace_clock_settle(struct trace_clock *clock, double usual_ticks_per_s, bool same_boot);

void trace_clock_destroy(struct trace_clock *clock);

/* Turns one process's recorded times into real ones. */
struct time_map {
    const struct trace_clock *clock;
    bool counts_ticks;
    struct table pauses; /* pairs: when recorded time stood still, and the sum of pauses after it */
    /* The piece of the line that was last used. */
    int64_t from, until;
    struct pair origin;
    double rate;
};

void time_map_init(struct time_map *map, const struct trace_clock *clock,
                   const struct journal_header *journal, struct spooled_trace *trace);
void time_map_destroy(struct time_map *map);

static inline int64_t trace_clock_unix_ns(const struct trace_clock *clock, int64_t monotonic_ns)
{
    int64_t unix_ns = bounded_time(monotonic_ns) + clock->unix_offset_ns;
    return unix_ns > 0 ? unix_ns : 0;
}

static inline int64_t time_map_on_piece(const struct time_map *map, int64_t ticks)
{
    double since_ns = (double)(ticks - map->origin.first) * map->rate;
    since_ns = since_ns > 0x1p61 ? 0x1p61 : since_ns < -0x1p61 ? -0x1p61 : since_ns;
    return trace_clock_unix_ns(map->clock, map->origin.second + (int64_t)since_ns);
}

int64_t time_map_search(struct time_map *map, int64_t recorded, bool is_begin);

/* What begins during a pause begins as that ends, and what ends during one ends as it begins. */
static inline int64_t time_map_unix_ns(struct time_map *map, int64_t recorded, bool is_begin)
{
    if (map->pauses.count || recorded < map->from || recorded >= map->until || recorded > MOST_TIME)
        return time_map_search(map, recorded, is_begin);
    return time_map_on_piece(map, recorded);
}

#endif
