#include "analysis/time_split.h"

#include "model/rank_tables.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
