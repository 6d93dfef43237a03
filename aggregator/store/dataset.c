#include "store/dataset.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_COLUMNS = 40,
    CHUNK_BYTES = 1 << 20,
    LONGEST_TEXT = 1 << 16,
};

/* Rows as they lie in the file: columns back to back, text as wide as its longest value. */
struct packing {
    size_t offsets[MOST_COLUMNS], sizes[MOST_COLUMNS];
    bool is_absent[MOST_COLUMNS];
    size_t row_size;
};

void hid_release(hid_t id)
{
    if (id >= 0)
        H5Idec_ref(id);
}

static bool is_text(const struct column *column)
{
    return column->type == COLUMN_TEXT || column->type == COLUMN_LABEL;
}

static const char *text_of(const void *row, const struct column *column)
{
    const void *field = row_field(row, column);
    return column->type == COLUMN_LABEL ? column->labels[*(const int64_t *)field]
                                        : *(const char *const *)field;
}

static hid_t text_type(size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

/* Completes a packing whose text columns have their sizes, and returns its type. */
static hid_t packed_type(const struct schema *schema, struct packing *packing)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        if (!is_text(column))
            packing->sizes[i] = sizeof(double) * (column->length ? column->length : 1);
        else if (!packing->sizes[i])
            packing->sizes[i] = 1;
        packing->offsets[i] = packing->row_size;
        packing->row_size += packing->sizes[i];
    }
    hid_t type = H5Tcreate(H5T_COMPOUND, packing->row_size);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        hid_t plain = column->type == COLUMN_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
        hid_t made = is_text(column)  ? text_type(packing->sizes[i])
                     : column->length ? H5Tarray_create2(plain, 1, &(hsize_t){column->length})
                                      : H5I_INVALID_HID;
        H5Tinsert(type, column->name, packing->offsets[i], made >= 0 ? made : plain);
        hid_release(made);
    }
    return type;
}

static char *pack_rows(const struct table *table, const struct packing *packing)
{
    char *packed = xcalloc(table->count, packing->row_size);
    for (size_t r = 0; r < table->count; r++) {
        for (size_t i = 0; i < table->schema->column_count; i++) {
            const struct column *column = &table->schema->columns[i];
            char *to = packed + r * packing->row_size + packing->offsets[i];
            if (is_text(column))
                strncpy(to, text_of(table_row(table, r), column), packing->sizes[i]);
            else
                memcpy(to, row_field(table_row(table, r), column), packing->sizes[i]);
        }
    }
    return packed;
}

static int write_attribute(hid_t object, const char *name, hid_t type, hid_t space,
                           const void *data)
{
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    int result = H5Awrite(attribute, type, data) < 0 ? -1 : 0;
    hid_release(attribute);
    hid_release(space);
    return result;
}

int dataset_write_units(hid_t dataset, const struct schema *schema)
{
    char units[MOST_COLUMNS][4] = {{0}};
    for (size_t i = 0; i < schema->column_count; i++)
        if (schema->columns[i].unit)
            snprintf(units[i], sizeof *units, "%s", schema->columns[i].unit);
    hid_t type = text_type(sizeof *units);
    hid_t space = H5Screate_simple(1, &(hsize_t){schema->column_count}, NULL);
    int result = write_attribute(dataset, "units", type, space, units);
    hid_release(type);
    return result;
}

int dataset_write(hid_t group, const char *name, const struct table *table)
{
    const struct schema *schema = table->schema;
    struct packing packing = {0};
    for (size_t i = 0; i < schema->column_count; i++) {
        for (size_t r = 0; is_text(&schema->columns[i]) && r < table->count; r++) {
            size_t length =
                strnlen(text_of(table_row(table, r), &schema->columns[i]), LONGEST_TEXT);
            if (length > packing.sizes[i])
                packing.sizes[i] = length;
        }
    }
    hid_t type = packed_type(schema, &packing);
    hid_t space = H5Screate_simple(1, &(hsize_t){table->count}, NULL);
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(properties, false);
    if (table->count) { /* only chunks can have checksums; equal ones waste no space */
        hsize_t chunks = table->count * packing.row_size / CHUNK_BYTES + 1;
        H5Pset_chunk(properties, 1, &(hsize_t){(table->count + chunks - 1) / chunks});
        H5Pset_fletcher32(properties);
    }
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    char *packed = pack_rows(table, &packing);
    bool written = H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, packed) >= 0 &&
                   dataset_write_units(dataset, schema) == 0;
    free(packed);
    hid_release(dataset);
    hid_release(properties);
    hid_release(space);
    hid_release(type);
    return written ? 0 : -1;
}

/* Takes the sizes of the text columns from the file. Returns false if it lacks a column that every
 * release has written. */
static bool measure_columns(hid_t stored, const struct schema *schema, struct packing *packing)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        int member = H5Tget_member_index(stored, schema->columns[i].name);
        packing->is_absent[i] = member < 0;
        if (member < 0 && !schema->columns[i].since)
            return false;
        if (!is_text(&schema->columns[i]))
            continue;
        hid_t type = H5Tget_member_type(stored, (unsigned)member);
        packing->sizes[i] = H5Tget_size(type);
        hid_release(type);
        if (packing->sizes[i] > LONGEST_TEXT)
            return false;
    }
    return true;
}

static bool find_label(const struct column *column, const char *text, size_t size, int64_t *value)
{
    for (*value = 0; column->labels[*value]; ++*value)
        if (strlen(column->labels[*value]) == strnlen(text, size) &&
            strncmp(column->labels[*value], text, size) == 0)
            return true;
    return false;
}

static bool unpack_rows(const char *packed, size_t count, const struct packing *packing,
                        struct table *table)
{
    const struct schema *schema = table->schema;
    struct table read = {schema, xcalloc(count, schema->row_size), count, count};
    bool valid = true;
    for (size_t r = 0; r < count; r++) {
        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];
            const char *from = packed + r * packing->row_size + packing->offsets[i];
            void *field = row_field(table_row(&read, r), column);
            if (packing->is_absent[i] && column->type == COLUMN_REAL)
                *(double *)field = NAN;
            else if (packing->is_absent[i])
                *(int64_t *)field = -1;
            else if (column->type == COLUMN_TEXT)
                *(char **)field = xstrndup(from, packing->sizes[i]);
            else if (column->type == COLUMN_LABEL)
                valid &= find_label(column, from, packing->sizes[i], field);
            else
                memcpy(field, from, packing->sizes[i]);
        }
    }
    if (valid)
        table_take(table, &read);
    table_clear(&read);
    return valid;
}

int dataset_read(hid_t group, const char *name, struct table *table)
{
    hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    hid_t stored = H5Dget_type(dataset), space = H5Dget_space(dataset), type = H5I_INVALID_HID;
    hssize_t count = H5Sget_simple_extent_npoints(space);
    struct packing packing = {0};
    char *packed = NULL;
    bool valid = count == 0;
    /* A row count that no bytes back is damage, and must not become an allocation. */
    if (count > 0 && (hsize_t)count / 1024 <= H5Dget_storage_size(dataset) &&
        measure_columns(stored, table->schema, &packing)) {
        type = packed_type(table->schema, &packing);
        packed = xcalloc((size_t)count, packing.row_size);
        valid = H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, packed) >= 0 &&
                unpack_rows(packed, (size_t)count, &packing, table);
    }
    free(packed);
    hid_release(type);
    hid_release(space);
    hid_release(stored);
    hid_release(dataset);
    return valid ? 0 : -1;
}

int attribute_write_text(hid_t object, const char *name, const char *text)
{
    hid_t type = text_type(strlen(text));
    int result = write_attribute(object, name, type, H5Screate(H5S_SCALAR), text);
    hid_release(type);
    return result;
}

int attribute_write_integer(hid_t object, const char *name, int64_t value)
{
    return write_attribute(object, name, H5T_NATIVE_INT64, H5Screate(H5S_SCALAR), &value);
}

static int read_attribute(hid_t object, const char *name, hid_t type, void *value)
{
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    bool read = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
    hid_release(space);
    hid_release(attribute);
    return read ? 0 : -1;
}

int attribute_read_text(hid_t object, const char *name, char *text, size_t size)
{
    hid_t type = text_type(size - 1);
    text[size - 1] = '\0';
    int result = read_attribute(object, name, type, text);
    hid_release(type);
    return result;
}

int attribute_read_integer(hid_t object, const char *name, int64_t *value)
{
    return read_attribute(object, name, H5T_NATIVE_INT64, value);
}
