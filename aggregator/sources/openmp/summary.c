#include "sources/openmp/summary.h"

#include "analysis/efficiency.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

static double share_of(double part, double whole)
{
    return whole > 0 && isfinite(whole) && !isnan(part) ? fmin(fmax(part / whole, 0), 1) : NAN;
}

static void summarise(struct team_summary *team)
{
    team->min_s = INFINITY;
    for (const struct team_row *row = team->threads;
         row < END_OF(team->threads, team->thread_count); row++) {
        double busy_s = team_mean_busy_s(row);
        team->min_s = fmin(team->min_s, busy_s);
        team->mean_s += busy_s / (double)team->thread_count;
        if (busy_s > team->max_s) {
            team->max_s = busy_s;
            team->max_thread = row->thread;
        }
        double region_s = team->region->time.sum / fmax((double)team->region->ranks, 1);
        team->idle_s += fmax(region_s * (double)row->ranks - row->busy_s, 0);
    }
    team->load_balance = share_of(team->mean_s, team->max_s);
}

static int compare_by_time(const void *first, const void *second)
{
    const struct team_summary *a = first, *b = second;
    int order = COMPARE(b->region->time.sum, a->region->time.sum);
    return order ? order : COMPARE(a->threads, b->threads);
}

struct team_summary *teams_summarise(const struct profile *step, size_t *count)
{
    struct team_summary *teams = xcalloc(teams_table(step)->count, sizeof *teams);
    *count = 0;
    FOR_EACH_ROW (const struct team_row, row, teams_table(step)) {
        if (!*count || teams[*count - 1].threads->node != row->node)
            teams[(*count)++] =
                (struct team_summary){table_row(&step->tree, (size_t)row->node), row};
        teams[*count - 1].thread_count++;
    }
    for (size_t i = 0; i < *count; i++)
        summarise(&teams[i]);
    qsort(teams, *count, sizeof *teams, compare_by_time);
    return teams;
}

struct openmp_efficiency openmp_efficiency_of(const struct table *ranks,
                                              const struct efficiency *mpi)
{
    bool any_uses_mpi = any_rank_uses_mpi(ranks);
    bool may_hide_mpi = mpi->slowest_rank == NOT_KNOWN;
    int64_t most = 0;
    /* Each is a part of the one before. */
    double offered_s = 0, in_teams_s = 0, balanced_s = 0, useful_s = 0;
    double region_s = 0, window_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, ranks) {
        double outside_s = fmax(rank->window_s - fmax(rank->mpi_s, 0), 0);
        if (!rank->instrumented || (any_uses_mpi && !rank->uses_mpi))
            continue;
        struct thread_times own =
            rank->openmp.threads > 0 ? rank->openmp : (struct thread_times){1, 0, outside_s};
        most = rank->openmp.threads > most ? rank->openmp.threads : most;
        double all_s = (double)own.threads * outside_s, used_s = fmin(own.useful_s, all_s);
        double teams_s = fmax(all_s - own.serial_s, used_s);
        offered_s += all_s;
        in_teams_s += teams_s;
        balanced_s += fmin(used_s + own.overhead_s, teams_s);
        useful_s += used_s;
        region_s += own.region_s;
        window_s += rank->window_s;
    }
    if (!most)
        return (struct openmp_efficiency){0, NAN, NAN, NAN, NAN, NAN, NAN};
    double parallel = share_of(useful_s, offered_s);
    return (struct openmp_efficiency){most,
                                      share_of(in_teams_s, offered_s),
                                      share_of(balanced_s, in_teams_s),
                                      share_of(useful_s, balanced_s),
                                      parallel,
                                      any_uses_mpi   ? parallel * mpi->parallel
                                      : may_hide_mpi ? NAN
                                                     : parallel,
                                      share_of(region_s, window_s)};
}
