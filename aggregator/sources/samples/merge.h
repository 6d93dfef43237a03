/* Merges ranks' call paths, and keeps the spread over ranks of every path, caller, function and
 * line. As with merge/partial.h, the order makes no difference. */
#ifndef SOURCES_SAMPLES_MERGE_H
#define SOURCES_SAMPLES_MERGE_H

#include "model/merging.h"

extern const struct source_merging samples_merging;

#endif
