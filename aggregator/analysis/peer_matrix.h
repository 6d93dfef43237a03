/* A step's messages: who sent how much to whom, by bins of ranks, and how large they were. */
#ifndef ANALYSIS_PEER_MATRIX_H
#define ANALYSIS_PEER_MATRIX_H

#include "analysis/analysis.h"
#include "analysis/rank_bins.h"

struct peer_cell {
    int64_t messages, bytes;
};

struct peer_matrix {
    struct rank_bins senders, receivers; /* the selected ranks, and all */
    struct peer_cell *cells;             /* [sender's bin * receivers.count + receiver's bin] */
    struct peer_cell outside;            /* to processes that are no ranks of the step */
};

/* It reads the ranks' rows in bounded memory. Destroy the result even if this fails. */
int peer_matrix_create(const struct profile *step, size_t most_bins, struct peer_matrix *matrix,
                       struct error *error);
void peer_matrix_destroy(struct peer_matrix *matrix);

/* Adds up the histograms of all calls. */
void sizes_of_all_calls(const struct analysis *analysis, int64_t sizes[SIZE_BUCKETS]);

#endif
