#include "crew/pack.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
    if (!size)
        return;
    if (bytes->size + size > bytes->capacity) {
        bytes->capacity = 2 * bytes->capacity + size;
        bytes->data = xreallocarray(bytes->data, bytes->capacity, 1);
    }
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

void bytes_clear(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

/* A table is its count, its structs, and then the text of each column. */
void table_pack(const struct table *table, struct bytes *bytes)
{
    bytes_add(bytes, &table->count, sizeof table->count);
    bytes_add(bytes, table->rows, table->count * table->schema->row_size);
    for (size_t c = 0; c < table->schema->column_count; c++) {
        const struct column *column = &table->schema->columns[c];
        for (size_t r = 0; column->type == COLUMN_TEXT && r < table->count; r++) {
            const char *text = *(char **)row_field(table_row(table, r), column);
            bytes_add(bytes, text, strlen(text) + 1);
        }
    }
}

const char *table_unpack(const char *data, struct table *table)
{
    const struct schema *schema = table->schema;
    size_t count, first = table->count;
    memcpy(&count, data, sizeof count);
    data += sizeof count;
    if (count)
        memcpy(table_grow(table, count), data, count * schema->row_size);
    data += count * schema->row_size;
    for (size_t c = 0; c < schema->column_count; c++) {
        const struct column *column = &schema->columns[c];
        for (size_t r = first; column->type == COLUMN_TEXT && r < table->count; r++) {
            *(char **)row_field(table_row(table, r), column) = xstrdup(data);
            data += strlen(data) + 1;
        }
    }
    return data;
}

void step_pack(const struct profile *step, struct bytes *bytes)
{
    FOR_EACH_TABLE (at, step)
        table_pack(at.table, bytes);
}

const char *step_unpack(const char *data, struct profile *step)
{
    FOR_EACH_TABLE (at, step)
        data = table_unpack(data, at.table);
    return data;
}
