#include "store/packing.h"

#include "store/attribute.h"
#include "util/alloc.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#define CHECKSUM_COLUMN "checksum"

enum {
    WORD = sizeof(uint64_t),
    LONGEST_ROW = MOST_COLUMNS * LONGEST_TEXT,
    MOST_ENCODED_BYTES = 4096,
    REMEMBERED_TYPES = 32,
};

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

static size_t longest_in(const struct table *table, const struct column *column)
{
    size_t longest = 0;
    for (size_t r = 0; is_text(column) && r < table->count; r++) {
        size_t length = strnlen(text_of(table_row(table, r), column), LONGEST_TEXT);
        longest = length > longest ? length : longest;
    }
    return longest;
}

size_t longest_text(const struct table *table)
{
    size_t longest = 0;
    for (size_t i = 0; i < table->schema->column_count; i++) {
        size_t length = longest_in(table, &table->schema->columns[i]);
        longest = length > longest ? length : longest;
    }
    return longest;
}

/* Completes a packing whose text columns have their sizes. */
static void lay_out(struct packing *packing)
{
    packing->row_size = 0;
    for (size_t i = 0; i < packing->schema->column_count; i++) {
        const struct column *column = &packing->schema->columns[i];
        if (!is_text(column))
            packing->sizes[i] = WORD * (column->length ? column->length : 1);
        else if (!packing->sizes[i])
            packing->sizes[i] = 1;
        packing->offsets[i] = packing->row_size;
        packing->row_size += packing->sizes[i];
    }
    packing->row_size += packing->has_checksums ? WORD : 0;
}

void packing_for_table(struct packing *packing, const struct table *table, bool has_checksums)
{
    *packing = (struct packing){table->schema, .has_checksums = has_checksums};
    for (size_t i = 0; i < table->schema->column_count; i++)
        packing->sizes[i] = longest_in(table, &table->schema->columns[i]);
    lay_out(packing);
}

void packing_for_shares(struct packing *packing, const struct schema *schema, size_t text_width)
{
    *packing = (struct packing){schema, .has_checksums = true};
    for (size_t i = 0; i < schema->column_count; i++)
        packing->sizes[i] = text_width;
    lay_out(packing);
}

/* Release it. */
static hid_t column_type(const struct column *column, size_t size)
{
    hid_t plain = column->type == COLUMN_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
    if (is_text(column))
        return text_type(size);
    if (column->length)
        return H5Tarray_create2(plain, 1, &(hsize_t){column->length});
    H5Iinc_ref(plain);
    return plain;
}

hid_t packing_type(const struct packing *packing)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, packing->row_size);
    for (size_t i = 0; i < packing->schema->column_count; i++) {
        const struct column *column = &packing->schema->columns[i];
        hid_t member = column_type(column, packing->sizes[i]);
        H5Tinsert(type, column->name, packing->offsets[i], member);
        hid_release(member);
    }
    if (packing->has_checksums)
        H5Tinsert(type, CHECKSUM_COLUMN, packing->row_size - WORD, H5T_NATIVE_UINT64);
    return type;
}

/* Takes a column's place from the file. Clears `*is_native` if its bytes need converting. */
static bool find_column(struct packing *packing, size_t index, hid_t stored, bool *is_native)
{
    const struct column *column = &packing->schema->columns[index];
    int member = H5Tget_member_index(stored, column->name);
    packing->is_absent[index] = member < 0;
    if (member < 0)
        return column->since != 0;
    hid_t type = H5Tget_member_type(stored, (unsigned)member);
    size_t size = packing->sizes[index] = H5Tget_size(type);
    size_t offset = packing->offsets[index] = H5Tget_member_offset(stored, (unsigned)member);
    bool fits = size && size <= LONGEST_TEXT;
    hid_t native = fits ? column_type(column, size) : H5I_INVALID_HID;
    *is_native &= fits && offset + size <= packing->row_size && H5Tequal(type, native) > 0;
    hid_release(native);
    hid_release(type);
    return fits;
}

static hid_t inspect(struct packing *packing, const struct schema *schema, hid_t stored)
{
    *packing = (struct packing){schema, .row_size = H5Tget_size(stored)};
    bool is_native = packing->row_size <= LONGEST_ROW && H5Tdetect_class(stored, H5T_VLEN) == 0;
    for (size_t i = 0; i < schema->column_count; i++)
        if (!find_column(packing, i, stored, &is_native))
            return H5I_INVALID_HID;
    if (!is_native) {
        lay_out(packing);
        return packing_type(packing);
    }
    int checksum = H5Tget_member_index(stored, CHECKSUM_COLUMN);
    packing->has_checksums =
        checksum >= 0 &&
        H5Tget_member_offset(stored, (unsigned)checksum) + WORD == packing->row_size;
    return H5Tcopy(stored);
}

/* Looking into a type costs more than reading a small table, and a step's files have few types.
 * They are compared as bytes, since H5Tequal sorts the members of both each time. */
hid_t packing_for_stored(struct packing *packing, const struct schema *schema, hid_t stored)
{
    static struct remembered {
        struct packing packing;
        char encoded[MOST_ENCODED_BYTES];
        hid_t read_as;
    } types[REMEMBERED_TYPES];
    static size_t oldest;
    char encoded[MOST_ENCODED_BYTES] = {0};
    size_t size = sizeof encoded;
    if (H5Tencode(stored, encoded, &size) < 0 || size > sizeof encoded)
        return inspect(packing, schema, stored);
    struct remembered *type = types;
    while (type < types + REMEMBERED_TYPES &&
           !(type->packing.schema == schema && memcmp(type->encoded, encoded, sizeof encoded) == 0))
        type++;
    if (type == types + REMEMBERED_TYPES) {
        type = &types[oldest++ % REMEMBERED_TYPES];
        if (type->packing.schema)
            hid_release(type->read_as);
        type->read_as = inspect(&type->packing, schema, stored);
        memcpy(type->encoded, encoded, sizeof encoded);
    }
    *packing = type->packing;
    if (type->read_as >= 0)
        H5Iinc_ref(type->read_as);
    return type->read_as;
}

/* docs/file-format.md defines it, so it must not change. */
static uint64_t checksum_of(const char *bytes, size_t size, size_t place)
{
    uint64_t sum = place + 1;
    for (size_t at = 0; at < size; at += WORD) {
        uint64_t word = 0;
        if (size - at >= WORD)
            memcpy(&word, bytes + at, WORD);
        else
            memcpy(&word, bytes + at, size - at);
        sum = (sum ^ le64toh(word)) * UINT64_C(0x9e3779b97f4a7c15);
        sum = sum << 32 | sum >> 32;
    }
    return sum;
}

/* A copy of a known size is one instruction, and most columns are numbers. */
static void copy_column(void *to, const void *from, size_t size)
{
    if (size == WORD)
        memcpy(to, from, WORD);
    else
        memcpy(to, from, size);
}

void pack_rows(const struct packing *packing, const void *rows, size_t count, size_t place,
               char *packed)
{
    const struct schema *schema = packing->schema;
    for (size_t r = 0; r < count; r++, packed += packing->row_size) {
        const char *row = (const char *)rows + r * schema->row_size;
        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];
            if (is_text(column))
                strncpy(packed + packing->offsets[i], text_of(row, column), packing->sizes[i]);
            else
                copy_column(packed + packing->offsets[i], row_field(row, column),
                            packing->sizes[i]);
        }
        if (packing->has_checksums) {
            uint64_t sum = checksum_of(packed, packing->row_size - WORD, place + r);
            memcpy(packed + packing->row_size - WORD, &sum, WORD);
        }
    }
}

static bool find_label(const struct column *column, const char *text, size_t size, int64_t *value)
{
    size_t length = strnlen(text, size);
    for (*value = 0; column->labels[*value]; ++*value)
        if (strncmp(column->labels[*value], text, length) == 0 && !column->labels[*value][length])
            return true;
    return false;
}

static void set_not_measured(const struct column *column, void *field)
{
    if (column->type == COLUMN_TEXT)
        *(char **)field = xstrdup("");
    else if (column->type == COLUMN_REAL)
        *(double *)field = NAN;
    else
        *(int64_t *)field = -1;
}

bool unpack_rows(const struct packing *packing, const char *packed, size_t count, size_t place,
                 struct table *table)
{
    const struct schema *schema = table->schema;
    char *row = table_grow(table, count);
    bool valid = true;
    for (size_t r = 0; r < count; r++, row += schema->row_size, packed += packing->row_size) {
        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];
            const char *from = packed + packing->offsets[i];
            void *field = row_field(row, column);
            if (packing->is_absent[i])
                set_not_measured(column, field);
            else if (column->type == COLUMN_TEXT)
                *(char **)field = xstrndup(from, packing->sizes[i]);
            else if (column->type == COLUMN_LABEL)
                valid &= find_label(column, from, packing->sizes[i], field);
            else
                copy_column(field, from, packing->sizes[i]);
        }
        if (packing->has_checksums) {
            uint64_t sum = checksum_of(packed, packing->row_size - WORD, place + r);
            valid &= memcmp(packed + packing->row_size - WORD, &sum, WORD) == 0;
        }
    }
    if (count && valid && schema->upgrade && memchr(packing->is_absent, true, schema->column_count))
        schema->upgrade(&(struct table){schema, table_row(table, table->count - count), count});
    return valid;
}
