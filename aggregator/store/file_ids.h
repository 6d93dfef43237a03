/* The HDF5 objects behind store/file.h, for the other files of this folder. */
#ifndef STORE_FILE_IDS_H
#define STORE_FILE_IDS_H

#include "model/profile.h"
#include "util/error.h"

#include <hdf5.h>
#include <inttypes.h>

#define RANK_GROUP "rank-%" PRId64
/* Of a step's group: the revision of its digest. */
#define DIGEST_ATTRIBUTE "digest_revision"

struct store_writer;

/* Returns the group for this rank's trace, or a negative id. Release it. */
hid_t store_rank_group(struct store_writer *writer, int64_t rank);

/* As store_add, without the tables of later classes. Returns the group, or a negative id. */
hid_t store_add_up_to(struct store_writer *writer, const struct profile *profile,
                      enum table_class last);

/* Adds a table of the file's own, beside its groups. */
void store_add_table(struct store_writer *writer, const char *name, const struct table *table);

/* Reads a node file's ranks and that table. It gives no rank on any failure. */
void store_read_with_table(const char *path, const char *const *tables, struct job *ranks,
                           const char *name, struct table *table);

/* Keeps the cause of the first failure for store_commit. */
void store_note_outcome(struct store_writer *writer, bool succeeded);

/* As store_commit, but the file keeps its hidden name, which is given in `hidden_path`. */
int store_close_hidden(struct store_writer *writer, char *hidden_path, size_t size,
                       struct error *error);

#endif
