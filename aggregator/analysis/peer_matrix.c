#include "analysis/peer_matrix.h"

#include "model/rank_tables.h"

#include <stdlib.h>

static void add_peers(const struct table *rows, void *context)
{
    struct peer_matrix *matrix = context;
    FOR_EACH_ROW (const struct peer_row, row, rows) {
        struct peer_cell *cell = &matrix->outside;
        if (row->peer >= 0 && row->peer <= matrix->receivers.last)
            cell = &matrix->cells[rank_bin(&matrix->senders, row->rank) * matrix->receivers.count +
                                  rank_bin(&matrix->receivers, row->peer)];
        cell->messages = add_counts(cell->messages, row->messages);
        cell->bytes = add_counts(cell->bytes, row->bytes);
    }
}

int peer_matrix_create(const struct profile *step, size_t most_bins, struct peer_matrix *matrix,
                       struct error *error)
{
    struct rank_bins senders = step_bins(step, most_bins);
    struct rank_bins receivers = rank_bins_of(0, profile_launch(step)->ranks - 1, most_bins);
    *matrix = (struct peer_matrix){senders, receivers,
                                   xcalloc(senders.count * receivers.count, sizeof *matrix->cells)};
    return step_scan(step, &step->peers, senders.first, senders.last, add_peers, matrix, error);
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
