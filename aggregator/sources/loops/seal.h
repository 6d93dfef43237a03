/* Adds a journal's loops to the table of its rank. */
#ifndef SOURCES_LOOPS_SEAL_H
#define SOURCES_LOOPS_SEAL_H

#include "model/profile.h"
#include "seal/journal/reader.h"

/* `tree_rows` is as in journal_add_tables, with the nodes' entries filled. */
void loops_add_rows(const struct journal_copy *journal, const int64_t *tree_rows, int64_t rank,
                    struct profile *profile);

#endif
