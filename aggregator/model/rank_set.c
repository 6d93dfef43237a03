#include "model/rank_set.h"

#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>

enum {
    MOST_RUNS_SHOWN = 8
};

void rank_set_add(struct rank_set *set, int64_t rank)
{
    if (set->count && set->ranks[set->count - 1] == rank)
        return;
    if (!(set->count & (set->count - 1))) /* at each power of two */
        set->ranks = xreallocarray(set->ranks, 2 * set->count + 1, sizeof *set->ranks);
    set->ranks[set->count++] = rank;
}

char *rank_set_text(const struct rank_set *set)
{
    char *ranges = text_ranges(set->ranks, set->count, MOST_RUNS_SHOWN);
    char *text = text_ends_with(ranges, "...")
                     ? xformat("%zu ranks (%s)", set->count, ranges)
                     : xformat("rank%s %s", plural((int64_t)set->count), ranges);
    free(ranges);
    return text;
}
