#include "sources/waits/clocks/clocks.h"

#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>

uint64_t clock_of_trace(const struct rank_row *rank)
{
    return text_hash(rank->node);
}

struct clock_bounds *clock_bounds_create(void)
{
    return xcalloc(1, 1);
}

void clock_bounds_destroy(struct clock_bounds *bounds)
{
    free(bounds);
}

void clock_bounds_add_message(struct clock_bounds *bounds, const struct clock_message *message)
{
    (void)bounds, (void)message;
}

void clock_bounds_add_meeting(struct clock_bounds *bounds, const struct clock_meeting *meeting)
{
    (void)bounds, (void)meeting;
}

void clock_bounds_add_init(struct clock_bounds *bounds, uint64_t clock, int64_t entered_ns,
                           int64_t left_ns)
{
    (void)bounds, (void)clock, (void)entered_ns, (void)left_ns;
}

struct clocks *clocks_agree(const struct crew *crew, struct clock_bounds *bounds)
{
    (void)crew, (void)bounds;
    return xcalloc(1, 1);
}

void clocks_destroy(struct clocks *clocks)
{
    free(clocks);
}

const struct clock_map *clocks_map(const struct clocks *clocks, uint64_t clock)
{
    (void)clocks, (void)clock;
    return NULL;
}

int64_t clock_map_ns(const struct clock_map *map, int64_t ns)
{
    (void)map;
    return ns;
}

int64_t clocks_doubt_ns(const struct clocks *clocks, uint64_t one, uint64_t other)
{
    (void)clocks, (void)one, (void)other;
    return 0;
}
