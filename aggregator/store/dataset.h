/* A table as an HDF5 dataset of compound rows, with fixed-length text, units and checksums. */
#ifndef STORE_DATASET_H
#define STORE_DATASET_H

#include "model/declaration.h"
#include "store/attribute.h"
#include "store/packing.h"

int dataset_write(hid_t group, const char *name, const struct table *table);
int dataset_write_packed(hid_t group, const char *name, const struct table *table,
                         const struct packing *packing);

/* Writes it as the processes of a merge would, had they shared it. */
int dataset_write_as_shares(hid_t group, const char *name, const struct table *table);

/* Makes room in one piece for rows that are to be written in shares, and says where in the file. */
int dataset_reserve(hid_t group, const char *name, const struct packing *packing, size_t rows,
                    uint64_t *offset);

/* May copy the bytes of a dataset's rows into another's, and returns whether it has. */
typedef bool dataset_shortcut(hid_t from, hid_t to, void *context);

/* Copies a dataset as it is stored, in bounded memory. Sets `*is_damaged` if reading is what
 * failed. */
int dataset_copy(hid_t from_group, hid_t to_group, const char *name, dataset_shortcut *shortcut,
                 void *context, bool *is_damaged);

/* One entry for each column. The functions above do this themselves. */
int dataset_write_units(hid_t dataset, const struct schema *schema);

/* Reads or writes `count` rows of a one-dimensional dataset. */
bool transfer_rows(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *rows,
                   bool writes);

/* Whether the group has left out a table that it may leave out. */
bool dataset_is_absent(hid_t group, const struct table_declaration *declared);

struct dataset_reader {
    hid_t dataset, type;
    size_t rows;
    struct packing packing;
};

/* Columns are matched by name, and extra ones skipped. Returns -1 if the dataset is absent, damaged
 * or lacks a column. Close the reader either way. */
int dataset_open(struct dataset_reader *reader, hid_t group, const char *name,
                 const struct schema *schema);
void dataset_close(struct dataset_reader *reader);

/* Appends rows to an empty table, which stays empty on failure. */
int dataset_read_rows(const struct dataset_reader *reader, size_t first, size_t count,
                      struct table *table);

/* Opens the dataset, and reads all of its rows. */
int dataset_read(hid_t group, const char *name, struct table *table);

#endif
