#include "analysis/peer_matrix.h"

#include "model/rank_tables.h"

#include <stdlib.h>

static void add_peers(const struct table *rows, void *context)
{
    struct peer_matrix *matrix = context;
    const struct rank_bins *bins = &matrix->bins;
    FOR_EACH_ROW (const struct peer_row, row, rows) {
        struct peer_cell *cell = &matrix->outside;
        if (row->peer >= 0 && row->peer < bins->ranks)
            cell =
                &matrix->cells[rank_bin(bins, row->rank) * bins->count + rank_bin(bins, row->peer)];
        cell->messages = add_counts(cell->messages, row->messages);
        cell->bytes = add_counts(cell->bytes, row->bytes);
    }
}

int peer_matrix_create(const struct profile *step, size_t most_bins, struct peer_matrix *matrix,
                       struct error *error)
{
    *matrix = (struct peer_matrix){.bins = rank_bins_of(profile_launch(step)->ranks, most_bins)};
    matrix->cells = xcalloc(matrix->bins.count * matrix->bins.count, sizeof *matrix->cells);
    return step_scan(step, &step->peers, 0, matrix->bins.ranks - 1, add_peers, matrix, error);
}

void peer_matrix_destroy(struct peer_matrix *matrix)
{
    free(matrix->cells);
}

void sizes_of_all_calls(const struct analysis *analysis, int64_t sizes[SIZE_BUCKETS])
{
    for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++) {
        sizes[bucket] = 0;
        for (size_t i = 0; i < analysis->step->calls.count; i++)
            sizes[bucket] = add_counts(sizes[bucket], analysis->calls[i].sizes[bucket]);
    }
}
