#include "live/recent_split.h"

#include "analysis/time_split.h"
#include "sources/split/tables.h"

#include <math.h>

struct remembered_rank {
    int64_t pid, rank;
    struct time_split earlier, latest; /* LEAST_RECENT_S or more apart */
};

static struct remembered_rank *recall(struct split_memory *memory, const struct rank_row *rank,
                                      const struct time_split *now)
{
    static const struct schema schema = {.row_size = sizeof(struct remembered_rank)};
    struct remembered_rank first = {rank->pid, rank->rank, .latest = *now};
    memory->ranks.schema = &schema;
    FOR_EACH_ROW (struct remembered_rank, known, &memory->ranks) {
        if (known->pid != rank->pid || known->rank != rank->rank)
            continue;
        double since_s = split_total_s(now) - split_total_s(&known->latest);
        if (since_s < 0) /* another process has its number */
            *known = first;
        if (since_s >= LEAST_RECENT_S)
            *known = (struct remembered_rank){rank->pid, rank->rank, known->latest, *now};
        return known;
    }
    return table_append(&memory->ranks, &first);
}

static struct time_split end_of_timeline(const struct table *timeline, struct time_split split)
{
    double bin_s = ((const struct split_timeline_row *)timeline->rows)->span_s / SPLIT_BINS;
    int bins = (int)fmax(fmin(ceil(LEAST_RECENT_S / bin_s), SPLIT_BINS), 1);
    for (int part = 0; part < SPLIT_PARTS; part++)
        split.s[part] *= 0; /* what was not measured stays so */
    FOR_EACH_ROW (const struct split_timeline_row, row, timeline)
        for (int bin = SPLIT_BINS - bins; bin < SPLIT_BINS; bin++)
            split.s[row->part] += row->s[bin];
    split.s[SPLIT_UNEXPLAINED] = fmax(bins * bin_s - split_total_s(&split), 0);
    return split;
}

struct time_split recent_split(struct split_memory *memory, const struct profile *rank)
{
    struct time_split split = split_of_rank(rank->ranks.rows);
    const struct remembered_rank *known = recall(memory, rank->ranks.rows, &split);
    if (split_total_s(&known->earlier) > 0) {
        /* A part can shrink, when a later reading tells more of a time that is past. */
        for (int part = 0; part < SPLIT_PARTS; part++)
            if (!isnan(split.s[part]))
                split.s[part] = fmax(split.s[part] - fmax(known->earlier.s[part], 0), 0);
        return split;
    }
    if (!split_timeline_table(rank)->count)
        return split;
    memory->wants_another_look |= split_total_s(&split) > SPLIT_BINS * LEAST_RECENT_S;
    return end_of_timeline(split_timeline_table(rank), split);
}

void split_memory_destroy(struct split_memory *memory)
{
    if (memory->ranks.schema)
        table_clear(&memory->ranks);
}
