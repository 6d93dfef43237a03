/* The group in which a step has left rows. An open group keeps its file readable, though that be
 * replaced or removed meanwhile. Groups are HDF5's ids, and only this folder has any. */
#ifndef STORE_BACKING_H
#define STORE_BACKING_H

#include "model/profile.h"
#include "store/byte_copy.h"

/* Takes a reference of its own to `group`. */
struct backing *backing_create(const char *path, int64_t group);

/* Copies one of its tables, as it is stored, into a group of the target. Returns 0 or -1. */
int backing_copy(struct backing *backing, const char *name, const struct copy_target *target,
                 int64_t to_group);

/* Says that the file in which a step has left rows is at `path`. With `is_temporary`, that is
 * removed once the step needs it no more. */
void backing_name_file(struct profile *profile, const char *path, bool is_temporary);

/* Closes the file in which a step has left rows, if any. It is opened again as `path` when they are
 * read, and that fails if it has been replaced or removed. */
void backing_let_go(struct profile *profile, const char *path);

#endif
