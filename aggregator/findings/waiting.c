#include "findings/waiting.h"

#include "sources/waits/totals.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* If causes were found for this much of the waiting, the rest is taken to be like it. */
#define LEAST_TRACED_SHARE 0.5
#define LEAST_PLACE_SHARE 0.25

enum loss_kind loss_of_part(const struct survey *s, int64_t part)
{
    switch (part) {
    case SPLIT_FILE_IO:
        return LOSS_FILES;
    case SPLIT_BLOCKED:
        return LOSS_BLOCKED;
    case SPLIT_CPU_WAIT:
        return LOSS_CPU_WAIT;
    case SPLIT_KERNEL:
        return s->losses.counts_kernel ? LOSS_KERNEL : LOSS_KINDS;
    default:
        return LOSS_KINDS;
    }
}

static bool is_own_doing(int64_t part)
{
    return part != SPLIT_COMMUNICATION && part != SPLIT_SUSPENDED;
}

/* A worker's mean wait for that kind of cause, as far as the ranks' totals show it. */
static double shown_by_totals_s(const struct survey *s, enum loss_kind kind)
{
    if (kind == LOSS_KINDS)
        return s->losses.skew_s;
    const struct loss *loss = &s->losses.of[kind];
    return loss->caused_s - loss->moving_s + (kind == LOSS_CPU_WAIT ? s->cpu_delay_s : 0);
}

static double wait_of(const struct survey *s, int64_t rank)
{
    const struct rank_waits_row *row = waits_of_rank(s->step, rank);
    return row ? fmax(row->waits.wait_s, 0) : 0;
}

static void total_families(struct survey *s)
{
    double ranks = (double)s->digest->ranks, top_s[2] = {0};
    FOR_EACH_ROW (const struct merged_row, call, &s->step->calls) {
        struct call_totals *family =
            call->key.kind == KIND_MPI ? survey_family(s, call->key.name) : NULL;
        if (!family || family == &s->file_io)
            continue;
        double transfer_s = 0;
        FOR_EACH_ROW (const struct site_row, site, sites_table(s->step))
            if (site->waits.ranks > 0 && strcmp(site->key.call, call->key.name) == 0) {
                family->wait_s += fmax(site->waits.wait.sum, 0) / ranks;
                transfer_s += fmax(site->waits.transfer.sum, 0) / ranks;
            }
        family->transfer_s += transfer_s;
        if (transfer_s > top_s[family == &s->collectives]) {
            top_s[family == &s->collectives] = transfer_s;
            family->top_transfer = call;
        }
    }
}

/* The split has MPI-IO as file I/O, but its rule books the wait for it. */
static double mpi_io_share(const struct survey *s)
{
    double mpi_io_s = 0, all_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        mpi_io_s += fmax(rank->evidence.mpi_io_s, 0);
        all_s += rank_part_s(rank, SPLIT_FILE_IO);
    }
    return all_s > 0 ? fmin(mpi_io_s / all_s, 1) : 0;
}

/* A worker's mean wait, beyond what the totals show. */
struct excess {
    double of[LOSS_KINDS + 1]; /* each loss, and then work */
    double sum_s;
    double mpi_io_s; /* apart from those */
};

static struct excess find_excess(const struct survey *s)
{
    struct excess excess = {0};
    double *of = excess.of;
    FOR_EACH_ROW (const struct rank_cause_row, cause, rank_causes_table(s->step))
        if (is_own_doing(cause->doing))
            of[loss_of_part(s, cause->doing)] += fmax(cause->caused_s, 0) / s->roles.workers;
    for (size_t i = 0; i < s->roles.servers.count; i++) /* they are meant to wait */
        of[LOSS_KINDS] -= wait_of(s, s->roles.servers.ranks[i]) / s->roles.workers;
    excess.mpi_io_s = of[LOSS_FILES] * mpi_io_share(s);
    of[LOSS_FILES] -= excess.mpi_io_s;
    for (enum loss_kind kind = 0; kind <= LOSS_KINDS; kind++) {
        if (kind < LOSS_KINDS) /* a second that one rank loses costs each other at most one */
            of[kind] = fmin(of[kind], loss_sum_s(s, kind));
        of[kind] = fmax(of[kind] - shown_by_totals_s(s, kind), 0);
        excess.sum_s += of[kind];
    }
    return excess;
}

static double in_turn_share(const struct survey *s)
{
    double caused_s = 0, in_turn_s = 0;
    FOR_EACH_ROW (const struct rank_cause_row, cause, rank_causes_table(s->step))
        if (is_own_doing(cause->doing) && loss_of_part(s, cause->doing) == LOSS_KINDS) {
            caused_s += fmax(cause->caused_s, 0);
            in_turn_s += fmax(cause->in_turn_s, 0);
        }
    return caused_s > 0 ? fmin(in_turn_s / caused_s, 1) : 0;
}

/* The rank that is busiest overall waits for no imbalance of totals, so all of its waiting is left
 * to explain. Some of that would go with a faster network: the other rank was in a transfer. */
void waiting_share_out(struct survey *s)
{
    const struct efficiency *e = &s->digest->efficiency;
    if (!waits_digest(s->step) || !survey_knows_compute(s) || !(s->roles.workers > 0))
        return;
    total_families(s);
    struct excess excess = find_excess(s);
    double left_s = fmax(fmin(wait_of(s, e->slowest_rank) - s->cpu_delay_s, s->mpi_left_s), 0);
    double for_mpi_io_s = fmin(excess.mpi_io_s, left_s);
    left_s -= for_mpi_io_s;
    double on_ideal_network_s = e->max_compute_s / e->serialisation - e->max_compute_s;
    double late_s =
        fmin(fmax(excess.sum_s, on_ideal_network_s - s->cpu_delay_s - for_mpi_io_s), left_s);
    bool is_traced = excess.sum_s > 0 && excess.sum_s >= LEAST_TRACED_SHARE * late_s;
    double scale = is_traced ? late_s / excess.sum_s : 1;
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        struct loss *loss = &s->losses.of[kind];
        loss->moving_s = scale * excess.of[kind];
        loss->caused_s += loss->moving_s;
    }
    s->waiting = (struct waiting){.for_work_s = scale * excess.of[LOSS_KINDS],
                                  .in_turn_share = in_turn_share(s),
                                  .for_mpi_io_s = for_mpi_io_s,
                                  .for_transfers_s = left_s - late_s,
                                  .untraced_s = is_traced ? 0 : late_s - excess.sum_s};
    s->mpi_left_s -= late_s;
    s->waiting_s += late_s;
}

const struct wait_cause *top_cause(const struct survey *s, enum loss_kind kind)
{
    const struct wait_cause *top = NULL;
    double top_s = 0, shown_s = shown_by_totals_s(s, kind) * s->roles.workers;
    FOR_EACH_ROW (const struct wait_cause, cause, all_wait_causes(s->ranks)) {
        if (!is_own_doing(cause->doing) || loss_of_part(s, cause->doing) != kind)
            continue;
        double own_s = cause->caused_s;
        if (cause->top_rank == s->digest->efficiency.slowest_rank) {
            own_s -= fmin(cause->top_rank_s, shown_s);
            shown_s -= cause->caused_s - own_s;
        }
        if (own_s > top_s) {
            top = cause;
            top_s = own_s;
        }
    }
    return top;
}

const struct wait_cause *top_cause_of_rank(const struct survey *s, int64_t rank)
{
    FOR_EACH_ROW (const struct wait_cause, cause, all_wait_causes(s->ranks))
        if (cause->top_rank == rank)
            return cause;
    return NULL;
}

const char *say_waiting_place(struct survey *s, const struct wait_cause *cause)
{
    if (!cause || !*cause->call || s->roles.servers.count ||
        !(cause->waited_there_s >= LEAST_PLACE_SHARE * cause->caused_s))
        return "";
    return strchr(cause->place, ':') && isdigit((unsigned char)strrchr(cause->place, ':')[1])
               ? say(s, " at %s", say_name(s, cause->place))
               : say(s, " in %s", say_name(s, cause->call));
}
