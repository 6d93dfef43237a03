/* Adds the GPU records of one process's journal to the tables of its rank. */
#ifndef SOURCES_GPU_SEAL_H
#define SOURCES_GPU_SEAL_H

#include "model/profile.h"
#include "model/tree.h"
#include "seal/journal/reader.h"
#include "gpu/records.h"

/* Books the totals below the tree's row `region`, and returns the row that they went to. */
int64_t gpu_add_totals(const struct journal_copy *journal, const struct journal_gpu_totals *totals,
                       int64_t region, struct profile *profile, struct tree_index *tree);

/* After all totals. `tree_rows` is as journal_add_tables describes it. */
void gpu_add_devices_and_durations(const struct journal_copy *journal, const int64_t *tree_rows,
                                   int64_t rank, struct profile *profile);

#endif
