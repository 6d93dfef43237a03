/* The group in which a step has left rows, for the other files of this folder. An open group keeps
 * its file readable, though that be replaced or removed meanwhile. */
#ifndef STORE_BACKING_H
#define STORE_BACKING_H

#include "store/file_ids.h"

/* Takes a reference of its own to `group`. */
struct backing *backing_create(const char *path, hid_t group);

/* Copies one of its tables into a group of the writer's file. Returns 0 or -1. */
int backing_copy(struct backing *backing, const struct profile_table *table,
                 const struct store_writer *writer, hid_t to_group);

#endif
