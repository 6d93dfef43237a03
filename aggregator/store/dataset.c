#include "store/dataset.h"

#include "util/alloc.h"

#include <stdlib.h>

enum {
    CHUNK_BYTES = 1 << 20,
    UNIT_BYTES = 4,
    /* With the rest of a dataset's header, this is within HDF5's limit of 64 KiB. */
    MOST_COMPACT_BYTES = 60000,
};

int dataset_write_units(hid_t dataset, const struct schema *schema)
{
    char units[MOST_COLUMNS][UNIT_BYTES] = {{0}};
    for (size_t i = 0; i < schema->column_count; i++)
        if (schema->columns[i].unit)
            snprintf(units[i], sizeof *units, "%s", schema->columns[i].unit);
    hid_t type = text_type(sizeof *units), stored = H5Dget_type(dataset);
    hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)H5Tget_nmembers(stored)}, NULL);
    int result = attribute_write(dataset, "units", type, space, units);
    hid_release(stored);
    hid_release(type);
    return result;
}

bool transfer_rows(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *rows, bool writes)
{
    hid_t stored = H5Dget_space(dataset), memory = H5Screate_simple(1, &count, NULL);
    bool done = H5Sget_simple_extent_ndims(stored) == 1 &&
                H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
                (writes ? H5Dwrite(dataset, type, memory, stored, H5P_DEFAULT, rows)
                        : H5Dread(dataset, type, memory, stored, H5P_DEFAULT, rows)) >= 0;
    hid_release(memory);
    hid_release(stored);
    return done;
}

/* Equal chunks waste no space. */
static size_t rows_in_chunk(size_t row_size, size_t rows)
{
    size_t chunks = rows * row_size / CHUNK_BYTES + 1;
    return (rows + chunks - 1) / chunks;
}

/* Every layout is under a checksum: the rows' own, that of the header, or those of the chunks. */
static hid_t create(hid_t group, const char *name, const struct packing *packing, hid_t type,
                    size_t rows)
{
    hid_t space = H5Screate_simple(1, &(hsize_t){rows}, NULL);
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(properties, false);
    if (rows && packing->has_checksums) {
        H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER);
    } else if (rows * packing->row_size > MOST_COMPACT_BYTES) {
        H5Pset_chunk(properties, 1, &(hsize_t){rows_in_chunk(packing->row_size, rows)});
        if (packing->schema->is_compressed && H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0)
            H5Pset_deflate(properties, 1);
        H5Pset_fletcher32(properties);
    } else if (rows) {
        H5Pset_layout(properties, H5D_COMPACT);
    }
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    hid_release(properties);
    hid_release(space);
    if (dataset_write_units(dataset, packing->schema) == 0)
        return dataset;
    hid_release(dataset);
    return H5I_INVALID_HID;
}

int dataset_write_packed(hid_t group, const char *name, const struct table *table,
                         const struct packing *packing)
{
    hid_t type = packing_type(packing), dataset = create(group, name, packing, type, table->count);
    size_t batch = rows_in_chunk(packing->row_size, table->count);
    char *packed = xcalloc(batch, packing->row_size);
    bool written = dataset >= 0;
    for (size_t at = 0; written && at < table->count; at += batch) {
        size_t count = table->count - at < batch ? table->count - at : batch;
        pack_rows(packing, table_row(table, at), count, at, packed);
        written = transfer_rows(dataset, type, at, count, packed, true);
    }
    free(packed);
    /* Closing writes what HDF5 has held back. */
    written &= dataset >= 0 && H5Dclose(dataset) >= 0;
    hid_release(type);
    return written ? 0 : -1;
}

int dataset_write(hid_t group, const char *name, const struct table *table)
{
    struct packing packing;
    packing_for_table(&packing, table, false);
    return dataset_write_packed(group, name, table, &packing);
}

int dataset_write_as_shares(hid_t group, const char *name, const struct table *table)
{
    struct packing packing;
    packing_for_shares(&packing, table->schema, longest_text(table));
    return dataset_write_packed(group, name, table, &packing);
}

int dataset_reserve(hid_t group, const char *name, const struct packing *packing, size_t rows,
                    uint64_t *offset)
{
    hid_t type = packing_type(packing), dataset = create(group, name, packing, type, rows);
    *offset = H5Dget_offset(dataset);
    hid_release(dataset);
    hid_release(type);
    return dataset < 0 || (rows && *offset == HADDR_UNDEF) ? -1 : 0;
}

static int copy_units(hid_t from, hid_t to)
{
    char units[MOST_COLUMNS][UNIT_BYTES];
    hid_t attribute = H5Aopen(from, "units", H5P_DEFAULT), space = H5Aget_space(attribute);
    hid_t type = text_type(UNIT_BYTES);
    bool has_units =
        H5Sget_simple_extent_npoints(space) <= MOST_COLUMNS && H5Aread(attribute, type, units) >= 0;
    int result = has_units ? attribute_write(to, "units", type, H5Scopy(space), units) : 0;
    hid_release(type);
    hid_release(space);
    hid_release(attribute);
    return result;
}

/* HDF5 1.10's own H5Ocopy crashes when the disk fills up. */
int dataset_copy(hid_t from_group, hid_t to_group, const char *name, dataset_shortcut *shortcut,
                 void *context, bool *is_damaged)
{
    hid_t from = H5Dopen2(from_group, name, H5P_DEFAULT), properties = H5Dget_create_plist(from);
    hid_t type = H5Dget_type(from), space = H5Dget_space(from);
    H5Pset_obj_track_times(properties, false);
    hid_t to = H5Dcreate2(to_group, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    bool copied = to >= 0 && copy_units(from, to) == 0;
    size_t rows =
        copied && !shortcut(from, to, context) ? (size_t)H5Sget_simple_extent_npoints(space) : 0;
    size_t batch = rows_in_chunk(H5Tget_size(type), rows);
    char *packed = xcalloc(batch, H5Tget_size(type));
    for (size_t at = 0; copied && at < rows; at += batch) {
        size_t count = rows - at < batch ? rows - at : batch;
        *is_damaged = !transfer_rows(from, type, at, count, packed, false);
        copied = !*is_damaged && transfer_rows(to, type, at, count, packed, true);
    }
    free(packed);
    copied &= to >= 0 && H5Dclose(to) >= 0;
    hid_release(space);
    hid_release(type);
    hid_release(properties);
    hid_release(from);
    return copied ? 0 : -1;
}

bool dataset_is_absent(hid_t group, const struct table_declaration *declared)
{
    return !declared->is_required && H5Lexists(group, declared->name, H5P_DEFAULT) == 0;
}

int dataset_open(struct dataset_reader *reader, hid_t group, const char *name,
                 const struct schema *schema)
{
    reader->dataset = H5Dopen2(group, name, H5P_DEFAULT);
    reader->type = H5I_INVALID_HID;
    hid_t space = H5Dget_space(reader->dataset);
    hssize_t rows = H5Sget_simple_extent_npoints(space);
    hid_release(space);
    reader->rows = rows > 0 ? (size_t)rows : 0;
    if (rows <= 0)
        return rows < 0 ? -1 : 0;
    /* A row count that no bytes back is damage, and must not become an allocation. */
    if (rows >= 1024 && (hsize_t)rows / 1024 > H5Dget_storage_size(reader->dataset))
        return -1;
    hid_t stored = H5Dget_type(reader->dataset);
    reader->type = packing_for_stored(&reader->packing, schema, stored);
    hid_release(stored);
    return reader->type < 0 ? -1 : 0;
}

void dataset_close(struct dataset_reader *reader)
{
    hid_release(reader->type);
    hid_release(reader->dataset);
}

int dataset_read_rows(const struct dataset_reader *reader, size_t first, size_t count,
                      struct table *table)
{
    if (!count)
        return 0;
    size_t batch = rows_in_chunk(reader->packing.row_size, count);
    char *packed = xcalloc(batch, reader->packing.row_size);
    bool valid = true;
    for (size_t at = first, end = first + count; valid && at < end; at += batch) {
        size_t rows = end - at < batch ? end - at : batch;
        valid = (rows == reader->rows
                     ? H5Dread(reader->dataset, reader->type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                               packed) >= 0
                     : transfer_rows(reader->dataset, reader->type, at, rows, packed, false)) &&
                unpack_rows(&reader->packing, packed, rows, at, table);
    }
    free(packed);
    if (!valid)
        table_clear(table);
    return valid ? 0 : -1;
}

int dataset_read(hid_t group, const char *name, struct table *table)
{
    struct dataset_reader reader;
    int result = dataset_open(&reader, group, name, table->schema) < 0
                     ? -1
                     : dataset_read_rows(&reader, 0, reader.rows, table);
    dataset_close(&reader);
    return result;
}
