#include "seal/team_table.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* One of the journal's regions, within the window. */
struct region {
    int64_t threads;
    double time_s, busy_s;
    double *thread_busy_s; /* several threads may have had one number in turn */
};

enum {
    MOST_THREADS = 1 << 16
};

static double seconds(const struct journal_copy *journal, double end, int64_t ticks)
{
    return fmax((double)ticks + (ticks < 0 ? end : 0), 0) / journal->ticks_per_s;
}

static void add_member(struct region *region, int64_t number, double time_s, double busy_s)
{
    if (number >= region->threads) {
        region->thread_busy_s =
            xreallocarray(region->thread_busy_s, (size_t)number + 1, sizeof(double));
        while (region->threads <= number)
            region->thread_busy_s[region->threads++] = 0;
    }
    region->time_s += time_s;
    region->busy_s += busy_s;
    region->thread_busy_s[number] += busy_s;
}

static void add_region(struct team_times *times, const struct region *region)
{
    double most_s = 0, threads = (double)region->threads;
    for (int64_t i = 0; i < region->threads; i++)
        most_s = fmax(most_s, region->thread_busy_s[i]);
    team_times_add(times, &(struct team_times){region->threads, region->time_s,
                                               threads * region->time_s, region->busy_s,
                                               threads * fmax(region->time_s - most_s, 0)});
}

static double mpi_inside_s(const struct journal_copy *journal, double end,
                           const struct region *regions)
{
    double sum_s = 0;
    const struct journal_node *call;
    for (uint32_t at = 0; (call = journal_next(journal, &at, RECORD_NODE));) {
        uint32_t above = call->kind == NODE_MPI ? at : 0;
        while (above && !regions[above / JOURNAL_ALIGN].threads) {
            const struct journal_node *node = journal_record_at(journal, above, RECORD_NODE);
            above = node->kind == NODE_ROOT ? node->anchor : node->parent;
        }
        sum_s += above ? seconds(journal, end, call->ticks) : 0;
    }
    return sum_s;
}

struct team_times teams_add_rows(const struct journal_copy *journal, double end,
                                 const int64_t *tree_rows, struct profile *profile)
{
    struct team_times times = {0};
    struct region *regions = NULL;
    size_t places = journal->size / JOURNAL_ALIGN;
    const struct journal_team_member *member;
    for (uint32_t at = 0; (member = journal_next(journal, &at, RECORD_TEAM_MEMBER));) {
        size_t place = member->region / JOURNAL_ALIGN;
        double busy_s = (double)whole_ns(seconds(journal, end, member->busy_ticks)) / 1e9;
        if (!tree_rows[place] || member->number >= MOST_THREADS || (!member->calls && busy_s == 0))
            continue;
        table_append(&profile->teams, &(struct team_row){tree_rows[place] - 1, member->number, 1,
                                                         count_of(member->calls), busy_s});
        regions = regions ? regions : xcalloc(places, sizeof *regions);
        if (member->phase == journal_window_phase(journal->header))
            add_member(&regions[place], member->number, seconds(journal, end, member->region_ticks),
                       busy_s);
    }
    times.mpi_s = regions ? mpi_inside_s(journal, end, regions) : 0;
    for (size_t i = 0; regions && i < places; i++) {
        add_region(&times, &regions[i]);
        free(regions[i].thread_busy_s);
    }
    free(regions);
    return times;
}

void team_times_add(struct team_times *sum, const struct team_times *more)
{
    sum->threads = more->threads > sum->threads ? more->threads : sum->threads;
    sum->region_s += more->region_s;
    sum->member_s += more->member_s;
    sum->busy_s += more->busy_s;
    sum->overhead_s += more->overhead_s;
    sum->mpi_s += more->mpi_s;
}

void teams_finish_rank(struct table *teams)
{
    teams_fold(teams);
    FOR_EACH_ROW (struct team_row, row, teams) {
        row->ranks = 1;
        row->least_busy_s = row->most_busy_s = row->busy_s;
    }
}

struct thread_times thread_times_of(const struct rank_row *rank, const struct team_times *teams)
{
    if (!teams->threads)
        return (struct thread_times){0, NAN, NAN, NAN, NAN};
    double threads = (double)teams->threads, mpi_s = isnan(rank->mpi_s) ? 0 : rank->mpi_s;
    double alone_s = fmax(rank->window_s - teams->region_s - fmax(mpi_s - teams->mpi_s, 0), 0);
    return (struct thread_times){
        .threads = teams->threads,
        .region_s = teams->region_s,
        .useful_s = alone_s + fmax(teams->busy_s - teams->mpi_s, 0),
        .serial_s = (threads - 1) * alone_s + fmax(threads * teams->region_s - teams->member_s, 0),
        .overhead_s = teams->overhead_s,
    };
}
