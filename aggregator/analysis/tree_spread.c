#include "analysis/tree_spread.h"

#include "analysis/analysis.h"
#include "model/rank_tables.h"

#include <math.h>
#include <stdlib.h>

struct bin_counts {
    const struct tree_spread *spread;
    int64_t *ranks; /* for each bin */
};

/* A row weighs no less than any below it, which a kernel or a thread's region may outlast. */
static size_t *find_places(const struct profile *step)
{
    const struct table *tree = &step->tree;
    double *weights = xcalloc(tree->count, sizeof *weights);
    for (size_t i = tree->count; i--;) { /* children before their parents */
        const struct merged_row *row = table_row(tree, i);
        weights[i] = fmax(weights[i], step_row_is_above(step, (int64_t)i) ? 0 : row->time.max);
        if (row->key.parent != NOT_KNOWN)
            weights[row->key.parent] = fmax(weights[row->key.parent], weights[i]);
    }
    size_t *rows = falling_order(weights, tree->count);
    size_t *places = xcalloc(tree->count, sizeof *places);
    for (size_t place = 0; place < tree->count; place++)
        places[rows[place]] = place;
    free(rows);
    free(weights);
    return places;
}

struct rank_range {
    int64_t first, last;
};

static struct rank_range sample_of(const struct tree_spread *spread, size_t bin)
{
    int64_t size = rank_bin_size(&spread->bins, bin);
    int64_t taken = spread->sampled < size ? spread->sampled : size;
    int64_t first = rank_bin_start(&spread->bins, bin) + (size - taken) / 2;
    return (struct rank_range){first, first + taken - 1};
}

static void count_ranks(const struct table *rows, void *context)
{
    struct bin_counts *counts = context;
    FOR_EACH_ROW (const struct rank_row, rank, rows) {
        size_t bin = rank_bin(&counts->spread->bins, rank->rank);
        struct rank_range sample = sample_of(counts->spread, bin);
        counts->ranks[bin] +=
            rank->instrumented && rank->rank >= sample.first && rank->rank <= sample.last;
    }
}

static void add_rows(const struct table *rows, void *context)
{
    struct tree_spread *spread = context;
    FOR_EACH_ROW (const struct rank_tree_row, row, rows) {
        size_t place = spread->places[row->node];
        if (place >= spread->row_count)
            continue;
        struct spread_cell *cell =
            &spread->cells[place * spread->bins.count + rank_bin(&spread->bins, row->rank)];
        cell->time_s += row->time_s;
        cell->mpi_s += row->mpi_s;
    }
}

static int add_samples(const struct profile *step, struct tree_spread *spread, struct error *error)
{
    const struct table *table = &step->rank_trees;
    if (spread->sampled == spread->bins.width)
        return step_scan(step, table, spread->bins.first, spread->bins.last, add_rows, spread,
                         error);
    for (size_t bin = 0; bin < spread->bins.count; bin++) {
        struct rank_range sample = sample_of(spread, bin);
        if (step_scan(step, table, sample.first, sample.last, add_rows, spread, error) < 0)
            return -1;
    }
    return 0;
}

static int divide_by_ranks(const struct profile *step, struct tree_spread *spread,
                           struct error *error)
{
    struct bin_counts counts = {spread, xcalloc(spread->bins.count, sizeof(int64_t))};
    int result = step_scan(step, &step->ranks, spread->bins.first, spread->bins.last, count_ranks,
                           &counts, error);
    for (size_t i = 0; i < spread->row_count * spread->bins.count; i++) {
        int64_t ranks = counts.ranks[i % spread->bins.count];
        double per_rank = ranks ? 1 / (double)ranks : NAN;
        spread->cells[i].time_s *= per_rank;
        spread->cells[i].mpi_s *= per_rank;
    }
    free(counts.ranks);
    return result;
}

int tree_spread_create(const struct profile *step, struct spread_limits limits,
                       struct tree_spread *spread, struct error *error)
{
    *spread = (struct tree_spread){
        .places = find_places(step),
        .bins = step_bins(step, limits.bins),
    };
    size_t stored = step->rank_trees.count + step->rank_trees.rows_in_file;
    if (!stored)
        return 0;
    double share = fmin((double)limits.rows_to_read / (double)stored, 1);
    spread->sampled = (int64_t)fmax((double)spread->bins.width * share, 1);
    spread->row_count = step->tree.count < limits.rows ? step->tree.count : limits.rows;
    spread->cells = xcalloc(spread->row_count * spread->bins.count, sizeof *spread->cells);
    return add_samples(step, spread, error) < 0 ? -1 : divide_by_ranks(step, spread, error);
}

void tree_spread_destroy(struct tree_spread *spread)
{
    free(spread->places);
    free(spread->cells);
}
