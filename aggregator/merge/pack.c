#include "merge/pack.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Each table is its count and then its rows; each row is its struct and then its text. */
char *step_pack(const struct profile *step, size_t *size)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    struct profile_table tables[MOST_PROFILE_TABLES];
    for (size_t t = 0, count = profile_tables(step, tables); t < count; t++) {
        const struct table *table = tables[t].table;
        fwrite(&table->count, sizeof table->count, 1, out);
        for (size_t r = 0; r < table->count; r++) {
            fwrite(table_row(table, r), table->schema->row_size, 1, out);
            for (size_t c = 0; c < table->schema->column_count; c++) {
                const struct column *column = &table->schema->columns[c];
                if (column->type == COLUMN_TEXT)
                    fprintf(out, "%s%c", *(char **)row_field(table_row(table, r), column), '\0');
            }
        }
    }
    char *bytes = buffer_close(&buffer);
    *size = buffer.size;
    return bytes;
}

static const char *unpack_table(const char *bytes, struct table *table)
{
    const struct schema *schema = table->schema;
    void *row = xcalloc(1, schema->row_size);
    size_t count;
    memcpy(&count, bytes, sizeof count);
    bytes += sizeof count;
    while (count--) {
        memcpy(row, bytes, schema->row_size);
        bytes += schema->row_size;
        for (size_t c = 0; c < schema->column_count; c++) {
            if (schema->columns[c].type == COLUMN_TEXT) {
                *(const char **)row_field(row, &schema->columns[c]) = bytes;
                bytes += strlen(bytes) + 1;
            }
        }
        table_append(table, row);
    }
    free(row);
    return bytes;
}

void step_unpack(const char *bytes, struct profile *step)
{
    struct profile_table tables[MOST_PROFILE_TABLES];
    for (size_t t = 0, count = profile_tables(step, tables); t < count; t++)
        bytes = unpack_table(bytes, tables[t].table);
}
