/* Rows as they lie in a file: columns back to back, and text as wide as its longest value. */
#ifndef STORE_PACKING_H
#define STORE_PACKING_H

#include "model/table.h"

#include <hdf5.h>

enum {
    MOST_COLUMNS = 128,
    LONGEST_TEXT = 1 << 16,
};

struct packing {
    const struct schema *schema;
    size_t offsets[MOST_COLUMNS], sizes[MOST_COLUMNS];
    bool is_absent[MOST_COLUMNS];
    size_t row_size;
    /* Each row ends with a checksum of its bytes and its place. HDF5 has checksums only for chunks,
     * and several processes cannot write those independently. */
    bool has_checksums;
};

void packing_for_table(struct packing *packing, const struct table *table, bool has_checksums);

/* For a table that is written in shares, with no text longer than `text_width`. */
void packing_for_shares(struct packing *packing, const struct schema *schema, size_t text_width);

/* Finds the schema's columns in a dataset's type, and returns the type to read its rows as. That
 * is negative if it lacks a column that has no `since`. Release it. */
hid_t packing_for_stored(struct packing *packing, const struct schema *schema, hid_t stored);

/* Release it. */
hid_t packing_type(const struct packing *packing);

size_t longest_text(const struct table *table);

/* Fills `packed` with the rows, of which the first is to be the dataset's row `place`. */
void pack_rows(const struct packing *packing, const void *rows, size_t count, size_t place,
               char *packed);

/* Appends to `table`. Returns false, and may have added rows, if one is damaged. Every row that is
 * read comes through here, so this is where those of an earlier format are upgraded. */
bool unpack_rows(const struct packing *packing, const char *packed, size_t count, size_t place,
                 struct table *table);

/* Before the one unpack_rows that fills a table which will only be read: lets its text lie in one
 * block, unless that would be mostly padding. */
void reserve_text(const struct packing *packing, size_t count, struct table *table);

#endif
