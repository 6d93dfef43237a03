/* A trace shows where a late rank was, but not whether it computed, slept or lacked a CPU there.
 * The rank's looks do, and its sample has them. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_PARTS_H
#define SOURCES_WAITS_EXACT_CHAINS_PARTS_H

#include "model/profile.h"
#include "sources/waits/found.h"

/* Divides each of the `exact` causes that has SPLIT_PROGRAM among the parts that a trace cannot
 * tell apart. It goes by the `sampled` causes in that region or, if those are too few, by the
 * region's own split. */
void chains_divide_parts(struct found *exact, const struct found *sampled,
                         const struct profile *rank);

#endif
