/* Adds a journal's loops to the table of its rank. */
#ifndef SEAL_LOOP_TABLE_H
#define SEAL_LOOP_TABLE_H

#include "model/profile.h"
#include "seal/journal_reader.h"

/* `tree_rows` is as in journal_add_tables, with the nodes' entries filled. */
void loops_add_rows(const struct journal_copy *journal, const int64_t *tree_rows, int64_t rank,
                    struct profile *profile);

#endif
