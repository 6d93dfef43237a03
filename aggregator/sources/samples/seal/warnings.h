/* The warnings about what a process's samples lack. */
#ifndef SOURCES_SAMPLES_SEAL_WARNINGS_H
#define SOURCES_SAMPLES_SEAL_WARNINGS_H

#include "model/profile.h"
#include "sources/samples/seal/frames.h"
#include "symbols/resolver.h"

/* `binaries` has, at a module's place in the journal, its binary if any frame lies in that. */
void sample_gaps_add_warnings(const struct journal_copy *journal, struct binary *const *binaries,
                              bool hides_folders, int64_t rank, struct profile *profile);

#endif
