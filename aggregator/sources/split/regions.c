#include "sources/split/regions.h"

#include "sources/split/tables.h"

#include <math.h>

#define OWN_PARTS                                                         \
    (RUNNING_PARTS | PART_BIT(SPLIT_HELPERS) | PART_BIT(SPLIT_CPU_WAIT) | \
     PART_BIT(SPLIT_BLOCKED) | PART_BIT(SPLIT_UNEXPLAINED))

static const struct journal_region_times no_times;

/* Whether its thread was directly in it at the end, or in a call made there. */
static bool is_innermost(const struct tally *tally, const struct region_tally *region)
{
    const struct journal_copy *journal = tally->process->journal;
    uint32_t at = sealed_open_node(
        tally->process, journal_record_at(journal, region->thread->place, RECORD_THREAD));
    const struct journal_node *node;
    while ((node = journal_record_at(journal, at, RECORD_NODE)) && node->kind != NODE_REGION)
        at = node->parent;
    return at == region->node;
}

/* What is left of its exact time after all that looks found off the CPU, it ran for. */
static struct time_split split_own_time(const struct region_tally *region, bool has_tail)
{
    const struct thread_tally *thread = region->thread;
    const int64_t *ns = (region->times ? region->times : &no_times)->ns;
    struct time_split split = {{[SPLIT_HELPERS] = seconds_of(ns[SPENT_HELPED]),
                                [SPLIT_CPU_WAIT] = seconds_of(ns[SPENT_READY]),
                                [SPLIT_BLOCKED] = seconds_of(ns[SPENT_BLOCKED])}};
    double own_s = fmax(region->own_s, 0), file_s = seconds_of(ns[SPENT_IN_FILES]);
    double ticks_s = seconds_of(thread->times->ns[SPENT_TICKS]);
    if (ticks_s > 0)
        split.s[SPLIT_KERNEL] = seconds_of(ns[SPENT_KERNEL_TICKS]) / ticks_s *
                                seconds_of(thread->times->ns[SPENT_RUNNING]);
    for (int part = 0; has_tail && part < SPLIT_PARTS; part++)
        if (part != SPLIT_PROGRAM && (OWN_PARTS & PART_BIT(part)))
            split.s[part] += thread->tail.s[part];
    if (has_tail && thread->times->open_call % OPEN_CALL_KINDS == OPEN_FILE_CALL &&
        thread->times->open_call > 0)
        file_s += thread->tail.s[SPLIT_FILE_IO];
    file_s = fmin(file_s, own_s);
    double over_s = split_sum(&split, ALL_PARTS) + file_s - own_s;
    over_s -= split_take(&split, PART_BIT(SPLIT_KERNEL), over_s);
    split_take(&split, ALL_PARTS, over_s);
    split.s[SPLIT_PROGRAM] = fmax(-over_s, 0);
    split.s[SPLIT_FILE_IO] = file_s;
    return split;
}

/* At a barrier a thread spins for a while before it sleeps. Both are waits for its team. */
static void count_barriers(const struct region_tally *region, struct time_split *split)
{
    double *s = split->s, off_s = s[SPLIT_HELPERS] + s[SPLIT_BLOCKED];
    double wanting_s = split_sum(split, RUNNING_PARTS) + s[SPLIT_CPU_WAIT];
    if (region->barrier_s <= off_s || wanting_s <= 0)
        return;
    double spun_s = split_take(split, RUNNING_PARTS,
                               (region->barrier_s - off_s) * (1 - s[SPLIT_CPU_WAIT] / wanting_s));
    s[SPLIT_HELPERS] += spun_s;
    region->thread->spinning_s += spun_s;
}

static void count_stops(const struct tally *tally, double from, double to, struct time_split *split)
{
    for (int i = 0; i < tally->outside.stop_count; i++) {
        const struct stop *stop = &tally->outside.stops[i];
        double stopped_s = fmin(seconds_of(stop->ns), fmin(to, seconds_of(stop->to_ns)) -
                                                          fmax(from, seconds_of(stop->from_ns)));
        int largest = SPLIT_BLOCKED;
        for (int part = SPLIT_HELPERS; part <= SPLIT_GPU_WAIT; part++)
            largest = split->s[part] > split->s[largest] ? part : largest;
        split->s[SPLIT_SUSPENDED] += split_take(split, PART_BIT(largest), stopped_s);
    }
}

static int64_t microseconds(double seconds)
{
    return (whole_ns(seconds) + 500) / 1000;
}

void regions_add_rows(const struct tally *tally, struct table *blocked_regions)
{
    const struct sealed_process *p = tally->process;
    struct table *rows = region_split_table(p->rank->profile);
    FOR_EACH_ROW (const struct region_tally, region, &tally->regions) {
        const struct thread_tally *thread = region->thread;
        struct region_split_row row = {p->tree_rows[region->node / JOURNAL_ALIGN] - 1};
        if (row.node == NOT_KNOWN || !thread->times)
            continue;
        const struct journal_region_times *times = region->times ? region->times : &no_times;
        double from = seconds_of(times->longest_from_ns), to = seconds_of(times->longest_to_ns);
        double tail_s = split_sum(&thread->tail, ALL_PARTS);
        bool has_tail = tail_s > 0 && is_innermost(tally, region);
        if (has_tail && tail_s > to - from) {
            to = seconds_of(p->end_ns);
            from = to - tail_s;
        }
        struct time_split split = split_own_time(region, has_tail);
        if (thread->times->is_first)
            split.s[SPLIT_CPU_WAIT] += split_take(&split, PART_BIT(SPLIT_BLOCKED),
                                                  split.s[SPLIT_HELPERS] * tally->others_delay);
        count_barriers(region, &split);
        split_add_calls(&split, &region->calls, 1);
        count_stops(tally, from, to, &split);
        for (int part = 0; part < SPLIT_PARTS; part++)
            row.us[part] = microseconds(split.s[part]);
        if (row.us[SPLIT_BLOCKED] && thread->times->is_first)
            table_append(blocked_regions, &(struct blocked_region){rows->count, from, to});
        table_append(rows, &row);
    }
}

void regions_explain_waits(struct profile *rank, const struct table *blocked_regions,
                           const struct lane *before, const struct lane *after)
{
    FOR_EACH_ROW (const struct blocked_region, region, blocked_regions) {
        int64_t *us =
            ((struct region_split_row *)table_row(region_split_table(rank), region->row))->us;
        double waited_s = lane_within(before, PART_BIT(SPLIT_BLOCKED), region->from, region->to);
        double blocked_us = (double)us[SPLIT_BLOCKED];
        for (int part = SPLIT_HELPERS; waited_s > 0 && part < SPLIT_BLOCKED; part++) {
            double gained_s = lane_within(after, PART_BIT(part), region->from, region->to) -
                              lane_within(before, PART_BIT(part), region->from, region->to);
            int64_t moved =
                (int64_t)fmin(fmax(gained_s / waited_s, 0) * blocked_us, (double)us[SPLIT_BLOCKED]);
            us[part] += moved;
            us[SPLIT_BLOCKED] -= moved;
        }
    }
}
