/* Sorts any number of rows in a fixed amount of memory, through a file with no name. A row begins
 * with its key, a uint64_t. It is quickest where the keys are spread evenly. */
#ifndef SOURCES_WAITS_EXACT_SORTER_H
#define SOURCES_WAITS_EXACT_SORTER_H

#include "crew/conference.h"

struct sorter;

/* It sorts `run_rows` at a time, and takes room for twice as many. `folder` must last. */
struct sorter *sorter_create(const char *folder, size_t row_size, size_t run_rows);

void sorter_add(struct sorter *sorter, const void *row);

/* Ends the adding, and goes to the first row. It may be called again, to read the rows again.
 * Returns false if the merge has been given up. */
bool sorter_rewind(struct sorter *sorter, struct conference *conference);

/* Returns the next row, which lasts until the next call, or NULL. Rows with equal keys come in any
 * order. */
const void *sorter_next(struct sorter *sorter);

/* Whether rows were lost, as its file could not be written or read. */
bool sorter_has_failed(const struct sorter *sorter);

/* Accepts NULL. */
void sorter_destroy(struct sorter *sorter);

#endif
