/* What follows from all of a traced step's waits together: their causes, the critical path, and the
 * ideal time. docs/wait-chains.md says what these mean. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_H
#define SOURCES_WAITS_EXACT_CHAINS_H

#include "sources/waits/exact/matching.h"
#include "sources/waits/found.h"

struct chains;

/* Every process of the conference calls it. Returns false if the merge has been given up, or a
 * process is gone. Otherwise it leaves NULL in all of them if there was no room for its files. */
bool chains_compare(struct conference *conference, struct matching *matching,
                    struct chains **chains);

/* Adds the causes, path and ideal time for one of this process's ranks. `chains` may be NULL. A
 * trace does not tell computing from sleeping or from waiting for a CPU, so SPLIT_PROGRAM stands
 * for all parts but file I/O and waits for a GPU. */
void chains_find(const struct chains *chains, const struct profile *rank, struct found *found);

/* Accepts NULL. */
void chains_destroy(struct chains *chains);

#endif
