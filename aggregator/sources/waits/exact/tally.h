/* Adds up a rank's stream by call site and by partner. */
#ifndef SOURCES_WAITS_EXACT_TALLY_H
#define SOURCES_WAITS_EXACT_TALLY_H

#include "sources/waits/exact/matching.h"
#include "sources/waits/found.h"

/* Fills `waits` and `partners`. What cannot be read of the stream is undecided. */
void tally_waits(struct matching *matching, const struct profile *rank, struct found *found);

#endif
