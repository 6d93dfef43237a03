/* The warnings about what a process's samples lack. */
#ifndef SEAL_SAMPLE_GAPS_H
#define SEAL_SAMPLE_GAPS_H

#include "seal/sample_tables.h"

/* `binaries` has, at a module's place in the journal, its binary if any frame lies in that. */
void sample_gaps_add_warnings(const struct journal_copy *journal, struct binary *const *binaries,
                              int64_t rank, struct profile *profile);

#endif
