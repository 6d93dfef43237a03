#include "sources/waits/clocks/map.h"

const struct schema clock_knot_schema = {.row_size = sizeof(struct clock_knot)};

int64_t clock_map_ns(const struct clock_map *map, int64_t ns)
{
    if (!map || !map->knots.count)
        return ns;
    const struct clock_knot *knots = map->knots.rows;
    size_t low = 0, high = map->knots.count;
    ns = sound_clock_ns(ns);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (knots[middle].own_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    const struct clock_knot *knot = &knots[low ? low - 1 : 0];
    double since_ns = (double)(ns - knot->own_ns) * (low ? knot->rate : map->rate_before);
    int64_t common_ns = knot->common_ns + whole_span_ns(since_ns);
    if (low < map->knots.count && common_ns > knots[low].common_ns)
        return knots[low].common_ns;
    return sound_clock_ns(common_ns);
}
