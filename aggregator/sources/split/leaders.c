#include "sources/split/leaders.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

#define MOST_SHARED 0.25 /* of a leader's work, which may be done beside that of others */
#define SLACK 1.02

static double work_s(const struct process_split *process)
{
    return split_sum(&process->lane.total, ACTIVE_PARTS);
}

/* For how long both worked at once. */
static double rivalry_s(const struct lane *a, const struct lane *b)
{
    double from = fmax(a->from, b->from), to = fmin(a->to, b->to);
    return to > from ? lane_within(a, ACTIVE_PARTS, from, to) *
                           lane_within(b, ACTIVE_PARTS, from, to) / (to - from)
                     : 0;
}

/* A sum has no course, so only its totals can tell that its children came one after another. */
static bool is_in_turns(const struct process_split *sum)
{
    return work_s(sum) <= SLACK * (sum->lane.to - sum->lane.from);
}

static bool is_rival(const struct process_split *other, const struct process_split *process)
{
    if (other == process || (other->is_sum && is_in_turns(other)))
        return false;
    if (process->uses_mpi || process->is_first)
        return other->leads;
    return other->leads || (!other->is_copy && other->parent != process->pid);
}

static bool may_lead(const struct table *processes, const struct process_split *process,
                     double elapsed_s)
{
    if (process->is_copy && !process->uses_mpi)
        return false;
    if (process->is_sum)
        return is_in_turns(process);
    double most_s = MOST_SHARED * fmax(work_s(process), process->is_first ? elapsed_s / 4 : 0);
    FOR_EACH_ROW (const struct process_split, other, processes)
        if (is_rival(other, process) && (most_s -= rivalry_s(&process->lane, &other->lane)) < 0)
            return false;
    return true;
}

static int compare_claims(const void *first, const void *second)
{
    const struct process_split *a = first, *b = second;
    int order = COMPARE(2 * b->uses_mpi + b->is_first, 2 * a->uses_mpi + a->is_first);
    order = order ? order : COMPARE(work_s(b), work_s(a));
    return order ? order : COMPARE(a->lane.from, b->lane.from);
}

static void choose_leaders(struct table *processes, double elapsed_s)
{
    table_sort(processes, compare_claims);
    double led_s = 0;
    FOR_EACH_ROW (struct process_split, process, processes) {
        process->leads = process == processes->rows &&
                         (process->is_first || process->uses_mpi || processes->count == 1);
        process->leads |= (process->is_first || led_s + work_s(process) <= SLACK * elapsed_s) &&
                          may_lead(processes, process, elapsed_s);
        led_s += process->leads ? work_s(process) : 0;
    }
}

/* The first process lives beside those that it starts, so their idle times are not to be added. */
static void join_idle_times(const struct table *processes, struct lane *rank)
{
    double blocked_s = 0, stopped_s[2] = {0}, unexplained_s[2] = {0}, others_life_s = 0;
    FOR_EACH_ROW (const struct process_split, process, processes) {
        if (!process->leads && !process->is_first)
            continue;
        const double *s = process->lane.total.s;
        blocked_s += s[SPLIT_BLOCKED];
        stopped_s[process->is_first] += s[SPLIT_SUSPENDED];
        unexplained_s[process->is_first] += s[SPLIT_UNEXPLAINED];
        others_life_s += process->is_first ? 0 : split_sum(&process->lane.total, ALL_PARTS);
        lane_add_bins(rank, &process->lane, IDLE_PARTS);
    }
    double *s = rank->total.s;
    double left_s = fmax(rank->to - rank->from - split_sum(&rank->total, ALL_PARTS), 0);
    left_s -= s[SPLIT_SUSPENDED] = fmin(fmax(stopped_s[0], stopped_s[1]), left_s);
    double unknown_s = unexplained_s[false] + fmax(unexplained_s[true] - others_life_s, 0);
    left_s -= s[SPLIT_BLOCKED] = fmin(blocked_s, fmax(left_s - unknown_s, 0));
    s[SPLIT_UNEXPLAINED] = left_s;
}

void leaders_join(struct table *processes, struct lane *rank)
{
    double elapsed_s = rank->to - rank->from;
    choose_leaders(processes, elapsed_s);
    FOR_EACH_ROW (const struct process_split, process, processes) {
        if (!process->leads)
            continue;
        lane_add_bins(rank, &process->lane, ACTIVE_PARTS);
        for (int part = 0; part < SPLIT_PARTS; part++)
            rank->total.s[part] += ACTIVE_PARTS & PART_BIT(part) ? process->lane.total.s[part] : 0;
    }
    split_take(&rank->total, ALL_PARTS, split_sum(&rank->total, ALL_PARTS) - elapsed_s);
    join_idle_times(processes, rank);
    float waited[LANE_BINS];
    memcpy(waited, rank->bins[SPLIT_BLOCKED], sizeof waited);
    lane_fit_bins(rank);
    /* A script's wait is the rank's only while no leader is at work. */
    for (int bin = 0; bin < LANE_BINS; bin++) {
        double free_s = lane_bin_s(rank);
        for (int part = 0; part < SPLIT_UNEXPLAINED; part++)
            free_s -= part == SPLIT_BLOCKED ? 0 : rank->bins[part][bin];
        rank->bins[SPLIT_BLOCKED][bin] = (float)fmin(waited[bin], fmax(free_s, 0));
    }
    lane_fit_bins(rank);
}

void leaders_explain_waits(const struct table *processes, struct lane *rank)
{
    /* It is enough that one of them runs. */
    static const enum split_part order[][2] = {
        {SPLIT_PROGRAM, SPLIT_HELPERS}, {SPLIT_KERNEL, SPLIT_HELPERS},
        {SPLIT_HELPERS, SPLIT_HELPERS}, {SPLIT_GPU_WAIT, SPLIT_GPU_WAIT},
        {SPLIT_FILE_IO, SPLIT_FILE_IO}, {SPLIT_CPU_WAIT, SPLIT_CPU_WAIT},
    };
    struct lane others = {rank->from, rank->to};
    FOR_EACH_ROW (const struct process_split, process, processes) {
        if (!process->leads)
            lane_add_bins(&others, &process->lane, ACTIVE_PARTS);
        if (process->beside)
            lane_add_bins(&others, process->beside, ACTIVE_PARTS);
    }
    for (size_t i = 0; i < LENGTH_OF(order); i++) {
        double moved_s = 0;
        for (int bin = 0; bin < LANE_BINS; bin++) {
            float moved = fminf(others.bins[order[i][0]][bin], rank->bins[SPLIT_BLOCKED][bin]);
            rank->bins[SPLIT_BLOCKED][bin] -= moved;
            rank->bins[order[i][1]][bin] += moved;
            moved_s += moved;
        }
        rank->total.s[order[i][1]] += split_take(&rank->total, PART_BIT(SPLIT_BLOCKED), moved_s);
    }
}
