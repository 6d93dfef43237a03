#include "analysis/time_split.h"

#include "model/rank_tables.h"
#include "model/spread.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double split_total_s(const struct time_split *split)
{
    double total_s = 0;
    for (int part = 0; part < SPLIT_PARTS; part++)
        total_s += fmax(split->s[part], 0);
    return total_s;
}

/* Takes up to `seconds` out of the unexplained time. */
static void explain(struct time_split *split, enum split_part part, double seconds)
{
    if (isnan(seconds))
        return;
    split->s[part] = fmin(fmax(seconds, 0), split->s[SPLIT_UNEXPLAINED]);
    split->s[SPLIT_UNEXPLAINED] -= split->s[part];
}

struct time_split split_of_rank(const struct rank_row *rank)
{
    if (split_total_s(&rank->split) > 0)
        return rank->split;
    struct time_split split;
    for (int part = 0; part < SPLIT_PARTS; part++)
        split.s[part] = NAN;
    split.s[SPLIT_UNEXPLAINED] = fmax(rank->elapsed_s, 0);
    explain(&split, SPLIT_COMMUNICATION,
            rank->mpi_s + fmax(rank->init_s, 0) + fmax(rank->finalize_s, 0));
    explain(&split, SPLIT_GPU_WAIT, rank->gpu_wait_s);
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
    FOR_EACH_ROW (const struct rank_row, rank, ranks) {
        struct time_split split = split_of_rank(rank);
        int64_t life_ns = 0;
        for (int part = 0; part < SPLIT_PARTS; part++) {
            if (isnan(split.s[part]))
                continue;
            spread_add_ns(&step.parts[part], whole_ns(split.s[part]), rank->rank, !added[part]++);
            life_ns = add_counts(life_ns, whole_ns(split.s[part]));
        }
        spread_add_ns(&step.life, life_ns, rank->rank, !count++);
    }
    for (int part = 0; part < SPLIT_PARTS; part++)
        finish(&step.parts[part], added[part], count);
    finish(&step.life, count, count);
    step.measured_ranks = added[SPLIT_PROGRAM];
    return step;
}

struct time_split split_of_step(const struct split_stats *step)
{
    struct time_split mean;
    for (int part = 0; part < SPLIT_PARTS; part++)
        mean.s[part] = step->parts[part].mean;
    return mean;
}

struct step_split step_split_of(const struct digest_row *digest)
{
    const struct efficiency *e = &digest->efficiency;
    if (e->slowest_rank == NOT_KNOWN)
        return (struct step_split){NAN, NAN, NAN, NAN};
    double window_s = digest->uses_mpi ? e->window_s : e->max_compute_s;
    return (struct step_split){
        .compute_s = e->mean_compute_s,
        .imbalance_s = e->max_compute_s - e->mean_compute_s,
        .communication_s = digest->uses_mpi ? window_s - e->max_compute_s : NAN,
        .outside_s = fmax(digest->elapsed_s - window_s, 0),
    };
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

/* `mean_s` holds sums until every rank is in. */
static void add_rank(struct split_bin *bin, const struct rank_row *rank)
{
    bin->present++;
    note_node(bin, rank->node);
    double compute_s = rank->window_s - rank->mpi_s;
    if (isnan(compute_s)) {
        bin->mean_s[PART_UNMEASURED] += fmax(rank->elapsed_s, 0);
        return;
    }
    /* One thread may wait for the GPU while another is in MPI. */
    double gpu_wait_s = fmin(fmax(rank->gpu_wait_s, 0), compute_s);
    bin->measured++;
    bin->mean_s[PART_COMPUTE] += compute_s - gpu_wait_s;
    bin->mean_s[PART_GPU_WAIT] += gpu_wait_s;
    bin->mean_s[PART_MPI] += rank->mpi_s;
    bin->mean_s[PART_OUTSIDE] += fmax(rank->elapsed_s - rank->window_s, 0);
    if (bin->slowest_rank == NOT_KNOWN || compute_s > bin->slowest_s) {
        bin->slowest_rank = rank->rank;
        bin->slowest_s = compute_s;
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
        *bin = (struct split_bin){.slowest_rank = NOT_KNOWN, .slowest_s = NAN};
    int result =
        step_scan(step, &step->ranks, split->bins.first, split->bins.last, add_ranks, split, error);
    for (struct split_bin *bin = split->of_bin; bin < end; bin++)
        for (int part = 0; part < TIME_PARTS; part++)
            bin->mean_s[part] = bin->present ? bin->mean_s[part] / (double)bin->present : NAN;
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
