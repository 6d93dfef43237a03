/* A journal's OpenMP threads: their rows, and what the rank's own row says of them. */
#include "model/gaps.h"
#include "openmp/records.h"
#include "seal/journal/tables.h"
#include "seal/source.h"
#include "sources/openmp/tables.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* Sums over the outermost regions within the window. */
struct team_times {
    int64_t threads; /* the most in one */
    double region_s;
    /* And over their threads. */
    double member_s, busy_s, overhead_s;
    double mpi_s; /* a part of the busy time */
};

/* A member's figures, within the window. */
struct member {
    uint32_t region, threads, number;
    double region_s, busy_s;
};

/* clang-format off */
const struct gap openmp_gaps[] = {
    {"task_untimed", 0,
        "an OpenMP task counts as waiting, as the program has too many kinds",
        COUNTED_AS(GAP_TASK_UNTIMED)},
    {0},
};
/* clang-format on */

static const struct record_type records[] = {
    {RECORD_TEAM_MEMBER, sizeof(struct journal_team_member),
     .region_at = offsetof(struct journal_team_member, region)},
    {0},
};

/* A rank keeps its processes with MPI apart from those without. */
static struct team_times *times_of(struct sealed_rank *rank, bool uses_mpi)
{
    struct team_times *both = source_state(&rank->states, &openmp_source, 2 * sizeof *both);
    return &both[uses_mpi];
}

static void team_times_add(struct team_times *sum, const struct team_times *more)
{
    sum->threads = more->threads > sum->threads ? more->threads : sum->threads;
    sum->region_s += more->region_s;
    sum->member_s += more->member_s;
    sum->busy_s += more->busy_s;
    sum->overhead_s += more->overhead_s;
    sum->mpi_s += more->mpi_s;
}

static double seconds(const struct journal_copy *journal, double end, int64_t ticks)
{
    return fmax((double)ticks + (ticks < 0 ? end : 0), 0) / journal->ticks_per_s;
}

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = COMPARE(a->region, b->region);
    order = order ? order : COMPARE(a->threads, b->threads);
    return order ? order : COMPARE(a->number, b->number);
}

/* Adds the members of one region at one size, and returns the member after them. Several threads
 * may have had one number in turn. */
static const struct member *add_team(struct team_times *times, const struct member *first,
                                     const struct member *end)
{
    struct team_times team = {first->threads};
    double own_s = 0, most_s = 0;
    const struct member *at = first;
    for (; at < end && at->region == first->region && at->threads == first->threads; at++) {
        own_s = at->busy_s + (at > first && at[-1].number == at->number ? own_s : 0);
        most_s = fmax(most_s, own_s);
        team.region_s += at->region_s;
        team.busy_s += at->busy_s;
    }
    team.member_s = first->threads * team.region_s;
    team.overhead_s = first->threads * fmax(team.region_s - most_s, 0);
    team_times_add(times, &team);
    return at;
}

static double mpi_inside_s(const struct journal_copy *journal, double end,
                           const struct member *members, size_t count)
{
    bool *is_parallel = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *is_parallel);
    for (size_t i = 0; i < count; i++)
        is_parallel[members[i].region / JOURNAL_ALIGN] = true;
    double sum_s = 0;
    const struct journal_node *call;
    for (uint32_t at = 0; (call = journal_next(journal, &at, RECORD_NODE));) {
        uint32_t above = call->kind == NODE_MPI ? at : 0;
        while (above && !is_parallel[above / JOURNAL_ALIGN])
            above = node_above(journal_record_at(journal, above, RECORD_NODE));
        sum_s += above ? seconds(journal, end, call->ticks) : 0;
    }
    free(is_parallel);
    return sum_s;
}

static void add_process(struct sealed_process *p)
{
    const struct journal_copy *journal = p->journal;
    double end = p->end;
    struct team_times times = {0};
    struct member *members = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *members);
    size_t count = 0;
    const struct journal_team_member *record;
    for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_TEAM_MEMBER));) {
        int64_t node = p->tree_rows[record->region / JOURNAL_ALIGN] - 1;
        double busy_s = (double)whole_ns(seconds(journal, end, record->busy_ticks)) / 1e9;
        if (node == NOT_KNOWN || (!record->calls && busy_s == 0))
            continue;
        table_append(teams_table(p->rank->profile),
                     &(struct team_row){node, record->number, 1, count_of(record->calls), busy_s});
        if (record->phase != journal_window_phase(journal->header))
            continue;
        times.threads = 1;
        if (record->threads > 1) /* else it is serial code */
            members[count++] = (struct member){record->region, record->threads, record->number,
                                               seconds(journal, end, record->region_ticks), busy_s};
    }
    qsort(members, count, sizeof *members, compare_members);
    for (const struct member *at = members; at < END_OF(members, count);)
        at = add_team(&times, at, members + count);
    times.mpi_s = count ? mpi_inside_s(journal, end, members, count) : 0;
    free(members);
    team_times_add(times_of(p->rank, p->times.uses_mpi), &times);
}

static struct thread_times thread_times_of(const struct rank_row *rank,
                                           const struct team_times *teams)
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

static void finish_rank(struct sealed_rank *rank)
{
    rank->row.openmp = thread_times_of(&rank->row, times_of(rank, rank->row.uses_mpi));
}

const struct source_sealing openmp_sealing = {
    .records = records,
    .add_process = add_process,
    .finish_rank = finish_rank,
};
