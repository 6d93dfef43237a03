/* Adds ranks up into a step's files, file systems and total: in bounded memory, and with the same
 * result in any order and grouping. */
#ifndef SOURCES_IO_SUMS_H
#define SOURCES_IO_SUMS_H

#include "sources/io/tables.h"

enum {
    MOST_STEP_FILES = 1024,
    MOST_STEP_FILE_SYSTEMS = 128,
};

/* Until io_sums_finish, all that it knows lies in the step's FILES_TABLE, and travels with that. */
struct io_sums *io_sums_create(struct profile *step);
void io_sums_destroy(struct io_sums *sums);

/* `files` has a rank's file_rows, and `places` its rank_io_rows. */
void io_sums_add_rank(struct io_sums *sums, int64_t rank, const struct table *files,
                      const struct table *places);

/* `files` is the FILES_TABLE of another step that is not finished. */
void io_sums_add_part(struct io_sums *sums, const struct table *files);

void io_sums_finish(struct io_sums *sums, int64_t measured_ranks);

#endif
