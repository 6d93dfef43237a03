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
    BLOCK_ROWS = 64, /* are worked on column by column, while they are in the nearest cache */
    MOST_PADDED_TEXT = 256,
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

static uint64_t word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, WORD);
    return le64toh(word);
}

/* docs/file-format.md defines it, so it must not change. */
static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum << 32 | sum >> 32;
}

/* Of up to BLOCK_ROWS rows. Each step of a row's sum waits for the last, so the rows take turns. */
static void find_checksums(const char *packed, size_t row_size, size_t count, size_t place,
                           uint64_t *sums)
{
    size_t size = row_size - WORD, at = 0;
    for (size_t r = 0; r < count; r++)
        sums[r] = place + r + 1;
    for (; at + 2 * (size_t)WORD <= size; at += 2 * (size_t)WORD)
        for (size_t r = 0; r < count; r++)
            sums[r] = mix(mix(sums[r], word_at(packed + r * row_size + at)),
                          word_at(packed + r * row_size + at + WORD));
    for (; at < size; at += WORD) {
        uint64_t mask = size - at >= WORD ? UINT64_MAX : (UINT64_C(1) << 8 * (size - at)) - 1;
        for (size_t r = 0; r < count; r++)
            sums[r] = mix(sums[r], word_at(packed + r * row_size + at) & mask);
    }
}

/* Returns the bytes of the numbers from column `*index` on that follow each other in a struct as in
 * the file, and leaves `*index` at the last of them. */
static size_t run_of_numbers(const struct packing *packing, size_t *index)
{
    const struct column *columns = packing->schema->columns;
    size_t first = *index, size = packing->sizes[first], next = first + 1;
    for (; next < packing->schema->column_count && !is_text(&columns[next]) &&
           !packing->is_absent[next] && columns[next].offset == columns[first].offset + size &&
           packing->offsets[next] == packing->offsets[first] + size;
         next++)
        size += packing->sizes[next];
    *index = next - 1;
    return size;
}

static void copy_numbers(char *to, size_t to_step, const char *from, size_t from_step, size_t size,
                         size_t count)
{
    for (; count--; to += to_step, from += from_step) {
        if (size == WORD) /* a copy of a known size is one instruction */
            memcpy(to, from, WORD);
        else
            memcpy(to, from, size);
    }
}

static void pack_block(const struct packing *packing, const char *rows, size_t count, size_t place,
                       char *packed)
{
    const struct schema *schema = packing->schema;
    size_t size = packing->row_size;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        char *to = packed + packing->offsets[i];
        if (!is_text(column))
            copy_numbers(to, size, rows + column->offset, schema->row_size,
                         run_of_numbers(packing, &i), count);
        for (size_t r = 0; is_text(column) && r < count; r++)
            strncpy(to + r * size, text_of(rows + r * schema->row_size, column), packing->sizes[i]);
    }
    if (packing->has_checksums) {
        uint64_t sums[BLOCK_ROWS];
        find_checksums(packed, size, count, place, sums);
        copy_numbers(packed + size - WORD, size, (const char *)sums, WORD, WORD, count);
    }
}

static size_t block_from(size_t at, size_t count)
{
    return count - at < BLOCK_ROWS ? count - at : BLOCK_ROWS;
}

void pack_rows(const struct packing *packing, const void *rows, size_t count, size_t place,
               char *packed)
{
    for (size_t at = 0; at < count; at += BLOCK_ROWS)
        pack_block(packing, (const char *)rows + at * packing->schema->row_size,
                   block_from(at, count), place + at, packed + at * packing->row_size);
}

static bool find_label(const struct column *column, const char *text, size_t size, int64_t *value)
{
    for (*value = 0; column->labels[*value]; ++*value) {
        const char *label = column->labels[*value];
        size_t same = 0;
        while (same < size && label[same] && label[same] == text[same])
            same++;
        if (!label[same] && (same == size || !text[same]))
            return true;
    }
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

/* Takes room from `*text`, unless that is NULL. */
static char *copy_text(const char *from, size_t size, char **text)
{
    if (!*text)
        return xstrndup(from, size);
    char *copy = memcpy(*text, from, size);
    copy[size] = '\0';
    *text += size + 1;
    return copy;
}

static bool unpack_block(const struct packing *packing, const char *packed, size_t count,
                         size_t place, char *rows, char **text)
{
    const struct schema *schema = packing->schema;
    size_t size = packing->row_size;
    bool valid = true;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        const char *from = packed + packing->offsets[i];
        char *field = rows + column->offset;
        if (!is_text(column) && !packing->is_absent[i]) {
            copy_numbers(field, schema->row_size, from, size, run_of_numbers(packing, &i), count);
            continue;
        }
        for (size_t r = 0; r < count; r++, from += size, field += schema->row_size) {
            if (packing->is_absent[i])
                set_not_measured(column, field);
            else if (column->type == COLUMN_TEXT)
                *(char **)field = copy_text(from, packing->sizes[i], text);
            else
                valid &= find_label(column, from, packing->sizes[i], (int64_t *)field);
        }
    }
    if (packing->has_checksums) {
        uint64_t sums[BLOCK_ROWS];
        find_checksums(packed, size, count, place, sums);
        for (size_t r = 0; r < count; r++)
            valid &= memcmp(packed + (r + 1) * size - WORD, &sums[r], WORD) == 0;
    }
    return valid;
}

static bool lacks_columns(const struct packing *packing)
{
    return memchr(packing->is_absent, true, packing->schema->column_count) != NULL;
}

bool unpack_rows(const struct packing *packing, const char *packed, size_t count, size_t place,
                 struct table *table)
{
    const struct schema *schema = table->schema;
    char *rows = table_grow(table, count), *text = table->text;
    bool valid = true;
    for (size_t at = 0; at < count; at += BLOCK_ROWS)
        valid &= unpack_block(packing, packed + at * packing->row_size, block_from(at, count),
                              place + at, rows + at * schema->row_size, &text);
    if (count && valid && schema->upgrade && lacks_columns(packing))
        schema->upgrade(&(struct table){schema, rows, count});
    return valid;
}

void reserve_text(const struct packing *packing, size_t count, struct table *table)
{
    size_t size = 0;
    for (size_t i = 0; i < packing->schema->column_count; i++)
        size += packing->schema->columns[i].type == COLUMN_TEXT ? packing->sizes[i] + 1 : 0;
    if (size <= MOST_PADDED_TEXT && !lacks_columns(packing))
        table->text = xreallocarray(NULL, count, size);
}
