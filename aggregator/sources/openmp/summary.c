#include "sources/openmp/summary.h"

#include "analysis/efficiency.h"
#include "model/columns.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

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

void *teams_summarise(const struct profile *step)
{
    struct teams *teams = xcalloc(1, sizeof *teams + teams_table(step)->count * sizeof *teams->all);
    FOR_EACH_ROW (const struct team_row, row, teams_table(step)) {
        if (!teams->count || teams->all[teams->count - 1].threads->node != row->node)
            teams->all[teams->count++] =
                (struct team_summary){table_row(&step->tree, (size_t)row->node), row};
        teams->all[teams->count - 1].thread_count++;
    }
    for (size_t i = 0; i < teams->count; i++)
        summarise(&teams->all[i]);
    qsort(teams->all, teams->count, sizeof *teams->all, compare_by_time);
    return teams;
}

#define ROW struct openmp_efficiency
static const struct column digest_columns[] = {
    INTEGER(threads), REAL(serial), REAL(load_balance), REAL(scheduling),
    REAL(parallel),   REAL(hybrid), REAL(region_share)};
const struct schema openmp_digest_schema = SCHEMA_OF(ROW, digest_columns);

const struct openmp_efficiency *openmp_digest(const struct profile *step)
{
    static const struct openmp_efficiency no_threads = {0, NAN, NAN, NAN, NAN, NAN, NAN};
    const struct table *table = source_tables(step, &openmp_source) + OPENMP_DIGEST_TABLE;
    return table->count ? table->rows : &no_threads;
}

void openmp_fill_digest(struct profile *step, const struct rank_analysis *ranks)
{
    (void)ranks;
    const struct efficiency *mpi = &step_digest(step)->efficiency;
    bool any_uses_mpi = step_digest(step)->uses_mpi;
    bool may_hide_mpi = isnan(mpi->max_compute_s);
    int64_t most = 0;
    /* Each is a part of the one before. */
    double offered_s = 0, in_teams_s = 0, balanced_s = 0, useful_s = 0;
    double region_s = 0, window_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks) {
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
    double parallel = share_of(useful_s, offered_s);
    double hybrid = any_uses_mpi ? parallel * mpi->parallel : may_hide_mpi ? NAN : parallel;
    if (most)
        table_append(source_tables(step, &openmp_source) + OPENMP_DIGEST_TABLE,
                     &(struct openmp_efficiency){most, share_of(in_teams_s, offered_s),
                                                 share_of(balanced_s, in_teams_s),
                                                 share_of(useful_s, balanced_s), parallel, hybrid,
                                                 share_of(region_s, window_s)});
}
