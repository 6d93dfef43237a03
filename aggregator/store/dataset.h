/* A table as an HDF5 dataset of compound rows, with fixed-length text, units and checksums. */
#ifndef STORE_DATASET_H
#define STORE_DATASET_H

#include "model/table.h"

#include <hdf5.h>

int dataset_write(hid_t group, const char *name, const struct table *table);

/* One entry for each column. dataset_write does this itself. */
int dataset_write_units(hid_t dataset, const struct schema *schema);

/* Appends the dataset's rows. Columns are matched by name, and extra ones skipped. Returns -1 if it
 * is absent, damaged or lacks a column. */
int dataset_read(hid_t group, const char *name, struct table *table);

int attribute_write_text(hid_t object, const char *name, const char *text);
int attribute_write_integer(hid_t object, const char *name, int64_t value);

/* Each returns -1 if the attribute is absent or of another type or shape. */
int attribute_read_text(hid_t object, const char *name, char *text, size_t size);
int attribute_read_integer(hid_t object, const char *name, int64_t *value);

/* Closes an id of any kind; accepts the negative one of a call that failed. */
void hid_release(hid_t id);

#endif
