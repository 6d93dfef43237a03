#include "analysis/time_split.h"

#include "model/rank_tables.h"
#include "model/spread.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* By which the mean rank's life is shorter than the longest. */
#define LEAST_SHARE_ENDED 0.05
#define LEAST_ENDED_S 0.1

struct time_split split_unknown(void)
{
    struct time_split split;
    for (int part = 0; part < SPLIT_PARTS; part++)
        split.s[part] = NAN;
    return split;
}

double split_total_s(const struct time_split *split)
{
    double total_s = 0;
    for (int part = 0; part < SPLIT_PARTS; part++)
        total_s += fmax(split->s[part], 0);
    return total_s;
}

void split_add(struct time_split *sum, const struct time_split *more, double weight)
{
    for (int part = 0; part < SPLIT_PARTS; part++)
        if (!isnan(more->s[part]))
            sum->s[part] = fmax(sum->s[part], 0) + weight * fmax(more->s[part], 0);
}

struct time_split split_of_rank(const struct rank_row *rank)
{
    if (split_total_s(&rank->split) > 0)
        return rank->split;
    struct time_split split = split_unknown();
    split.s[SPLIT_UNEXPLAINED] = fmax(rank->elapsed_s, 0);
    return split;
}

static void finish(struct spread *spread, int64_t added_ranks, int64_t all_ranks)
{
    if (added_ranks)
        spread_finish(spread, added_ranks, all_ranks);
    else
        *spread = (struct spread){NAN, NAN, NAN, NAN, NOT_KNOWN};
}

struct split_stats split_stats_of(const struct table *ranks)
{
    struct split_stats step = {0};
    int64_t added[SPLIT_PARTS] = {0}, count = 0;
    __int128 launched_ns = 0;
    FOR_EACH_ROW (const struct rank_row, rank, ranks) {
        struct time_split split = split_of_rank(rank);
        int64_t life_ns = 0;
        for (int part = 0; part < SPLIT_PARTS; part++) {
            if (isnan(split.s[part]))
                continue;
            spread_add_ns(&step.parts[part], whole_ns(split.s[part]), rank->rank, !added[part]++);
            life_ns = add_counts(life_ns, whole_ns(split.s[part]));
        }
        if (rank->evidence.ran_launcher > 0)
            launched_ns += whole_ns(rank->evidence.child_wait_s);
        spread_add_ns(&step.life, life_ns, rank->rank, !count++);
    }
    for (int part = 0; part < SPLIT_PARTS; part++)
        finish(&step.parts[part], added[part], count);
    finish(&step.life, count, count);
    step.measured_ranks = added[SPLIT_PROGRAM];
    step.launched_s = count ? (double)launched_ns / 1e9 / (double)count : 0;
    return step;
}

struct time_split split_of_step(const struct split_stats *step)
{
    struct time_split mean;
    for (int part = 0; part < SPLIT_PARTS; part++)
        mean.s[part] = step->parts[part].mean;
    return mean;
}

bool split_lives_differ(const struct split_stats *step)
{
    return step->life.max - step->life.mean >
           fmax(LEAST_SHARE_ENDED * step->life.max, LEAST_ENDED_S);
}

static void note_node(struct split_bin *bin, const char *node)
{
    if (!bin->first_node)
        bin->first_node = xstrdup(node);
    if (!bin->last_node || strcmp(bin->last_node, node) != 0) {
        free(bin->last_node);
        bin->last_node = xstrdup(node);
    }
}

/* `mean` holds sums until every rank is in. */
static void add_rank(struct split_bin *bin, const struct rank_row *rank)
{
    bin->present++;
    bin->measured += !isnan(rank->mpi_s);
    note_node(bin, rank->node);
    struct time_split split = split_of_rank(rank);
    split_add(&bin->mean, &split, 1);
    double outside_s = split_total_s(&split) - split.s[SPLIT_COMMUNICATION];
    if (rank->uses_mpi && outside_s > fmax(bin->slowest_s, -1)) {
        bin->slowest_rank = rank->rank;
        bin->slowest_s = outside_s;
    }
}

static void add_ranks(const struct table *rows, void *context)
{
    struct rank_split *split = context;
    FOR_EACH_ROW (const struct rank_row, rank, rows)
        add_rank(&split->of_bin[rank_bin(&split->bins, rank->rank)], rank);
}

int rank_split_create(const struct profile *step, size_t most_bins, struct rank_split *split,
                      struct error *error)
{
    split->bins = step_bins(step, most_bins);
    split->of_bin = xcalloc(split->bins.count, sizeof *split->of_bin);
    struct split_bin *end = END_OF(split->of_bin, split->bins.count);
    for (struct split_bin *bin = split->of_bin; bin < end; bin++)
        *bin = (struct split_bin){
            .mean = split_unknown(), .slowest_rank = NOT_KNOWN, .slowest_s = NAN};
    int result =
        step_scan(step, &step->ranks, split->bins.first, split->bins.last, add_ranks, split, error);
    for (struct split_bin *bin = split->of_bin; bin < end; bin++)
        for (int part = 0; part < SPLIT_PARTS; part++)
            bin->mean.s[part] /= (double)bin->present;
    return result;
}

void rank_split_destroy(struct rank_split *split)
{
    for (size_t i = 0; i < split->bins.count; i++) {
        free(split->of_bin[i].first_node);
        free(split->of_bin[i].last_node);
    }
    free(split->of_bin);
}
