/* The HDF5 objects behind store/file.h, for the other files of this folder. */
#ifndef STORE_FILE_IDS_H
#define STORE_FILE_IDS_H

#include "store/file.h"

#include <hdf5.h>
#include <inttypes.h>

#define RANK_GROUP "rank-%" PRId64

/* Returns the group that store_add fills for this rank, or a negative id. Release it. */
hid_t store_rank_group(struct store_writer *writer, int64_t rank);

/* Keeps the cause of the first failure for store_commit. */
void store_note_outcome(struct store_writer *writer, bool succeeded);

/* Opens a file for reading. */
enum store_status store_open(const char *path, hid_t *file, struct error *error);

#endif
