/* A bundle is a node file that repeats the tables of a node's rank files, so that a merge reads one
 * file in place of many. It is only a cache: it notes the size, mode and time of each rank file,
 * and speaks for a rank only while that file is still so. */
#ifndef STORE_BUNDLE_H
#define STORE_BUNDLE_H

#include "store/file.h"

struct bundle;

struct bundle *bundle_create(const char *step_folder, const char *node);

/* `file` is the status of the rank file that has just been written from `rank`. */
void bundle_add(struct bundle *bundle, const struct profile *rank, const struct stat *file);

/* Writes it, if that is worth while and can be done, and frees it. */
void bundle_finish(struct bundle *bundle);

/* Gives those ranks of the bundle whose files are unchanged; none if it is absent or unsound.
 * `tables` is as for store_read_ranks. */
void bundle_read(const char *step_folder, const char *node, const char *const *tables,
                 struct job *ranks);

#endif
