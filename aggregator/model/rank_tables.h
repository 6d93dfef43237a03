/* The tables of a step that grow with its ranks. Those of a large step stay in its file, so they
 * are reached through these functions. Each fails only for a file that is damaged or unreadable. */
#ifndef MODEL_RANK_TABLES_H
#define MODEL_RANK_TABLES_H

#include "model/profile.h"
#include "model/rank_set.h"
#include "util/error.h"

/* Brings one of the step's tables into memory, unless it is there. Never do so for one with
 * rows for each rank and region. */
int step_load(struct profile *step, struct table *table, struct error *error);

/* Likewise for `threads` and each TABLE_OF_RANKS, which have few rows for a rank. */
int step_load_ranks(struct profile *step, struct error *error);

/* Gets a batch of rows, which last until it returns. */
typedef void rows_visitor(const struct table *rows, void *context);

/* Visits the rows that one of the step's tables has for the ranks from `first_rank` to `last_rank`,
 * in order and in bounded memory. A rank's rows may be spread over batches. */
int step_scan(const struct profile *step, const struct table *table, int64_t first_rank,
              int64_t last_rank, rows_visitor *visit, void *context, struct error *error);

/* Visits the rows that a table has for some ranks, each rank's in order. */
typedef void row_visitor(const void *row, void *context);
int step_scan_ranks(const struct profile *step, const struct table *table,
                    const struct rank_set *ranks, row_visitor *visit, void *context,
                    struct error *error);

#endif
