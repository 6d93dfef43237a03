/* How HDF5 opens files, for the other files of this folder. */
#ifndef STORE_OPEN_H
#define STORE_OPEN_H

#include "store/status.h"
#include "util/error.h"

#include <hdf5.h>

/* The properties of every file. Do not release them. */
hid_t store_file_access(void);

/* Opens a file for reading. With `needs_all`, a small one is read into memory at once. */
enum store_status store_open(const char *path, bool needs_all, hid_t *file, struct error *error);

#endif
