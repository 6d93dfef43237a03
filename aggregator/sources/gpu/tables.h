/* The arithmetic of stream rows: sums whose standard deviation does not depend on their order. */
#ifndef SOURCES_GPU_TABLES_H
#define SOURCES_GPU_TABLES_H

#include "model/rows.h"

/* Adds the figures of `more` to those of `row`, which may be all zeros. The standard deviation is
 * that of a sample, as the vendors' tools give it, and 0 for one operation. */
void stream_add(struct stream_row *row, const struct stream_row *more);

/* Sorts by node, back end, device and stream, and adds up rows that are alike in those. */
void streams_fold(struct table *streams);

#endif
