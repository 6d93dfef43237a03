#include "sources/waits/clocks/clocks.h"

#include "sources/waits/clocks/placing.h"
#include "util/alloc.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

struct clocks {
    struct table placed; /* by id */
};

uint64_t clock_of_trace(const struct rank_row *rank)
{
    return text_hash(rank->node);
}

static void pack_clocks(const struct clocks *clocks, struct bytes *bytes)
{
    table_pack(&clocks->placed, bytes);
    FOR_EACH_ROW (const struct placed_clock, clock, &clocks->placed)
        table_pack(&clock->map.knots, bytes);
}

static void unpack_clocks(const char *data, struct clocks *clocks)
{
    data = table_unpack(data, &clocks->placed);
    FOR_EACH_ROW (struct placed_clock, clock, &clocks->placed) {
        clock->map.knots = (struct table){&clock_knot_schema};
        data = table_unpack(data, &clock->map.knots);
    }
}

struct clocks *clocks_agree(const struct crew *crew, struct clock_bounds *bounds)
{
    if (!crew_reduce(crew, &(struct reduction){clock_bounds_absorb, clock_bounds_pack, bounds}))
        return NULL;
    struct clocks *clocks = xcalloc(1, sizeof *clocks);
    clocks->placed.schema = &placed_clock_schema;
    struct bytes bytes = {0};
    if (!crew->member) {
        clocks_place(clock_bounds_finish(bounds), &clocks->placed);
        pack_clocks(clocks, &bytes);
    }
    if (!crew_broadcast(crew, &bytes)) {
        clocks_destroy(clocks);
        clocks = NULL;
    } else if (crew->member) {
        unpack_clocks(bytes.data, clocks);
    }
    bytes_clear(&bytes);
    return clocks;
}

void clocks_destroy(struct clocks *clocks)
{
    if (!clocks)
        return;
    FOR_EACH_ROW (struct placed_clock, clock, &clocks->placed)
        table_clear(&clock->map.knots);
    table_clear(&clocks->placed);
    free(clocks);
}

static int compare_id(const void *id, const void *clock)
{
    return COMPARE(*(const uint64_t *)id, ((const struct placed_clock *)clock)->id);
}

static const struct placed_clock *find_clock(const struct clocks *clocks, uint64_t id)
{
    if (!clocks || !clocks->placed.count)
        return NULL;
    return bsearch(&id, clocks->placed.rows, clocks->placed.count, sizeof(struct placed_clock),
                   compare_id);
}

const struct clock_map *clocks_map(const struct clocks *clocks, uint64_t clock)
{
    const struct placed_clock *placed = find_clock(clocks, clock);
    return placed && placed->map.knots.count ? &placed->map : NULL;
}

int64_t clocks_doubt_ns(const struct clocks *clocks, uint64_t one, uint64_t other)
{
    if (one == other)
        return 0;
    const struct placed_clock *a = find_clock(clocks, one), *b = find_clock(clocks, other);
    if (!a || !b || a->group != b->group)
        return NOT_KNOWN;
    const struct placed_clock *first = clocks->placed.rows;
    double doubt_ns = a->parent == b - first   ? a->doubt_ns
                      : b->parent == a - first ? b->doubt_ns
                                               : a->doubt_to_root_ns + b->doubt_to_root_ns;
    return (int64_t)fmin(ceil(doubt_ns), 0x1p60);
}
