#include "model/table.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

void row_copy_text(const struct schema *schema, void *row)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        char **text = row_field(row, &schema->columns[i]);
        if (schema->columns[i].type == COLUMN_TEXT)
            *text = xstrdup(*text ? *text : "");
    }
}

void row_free_text(const struct schema *schema, void *row)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        char **text = row_field(row, &schema->columns[i]);
        if (schema->columns[i].type == COLUMN_TEXT) {
            free(*text);
            *text = NULL;
        }
    }
}

static void *make_room(struct table *table, size_t count)
{
    if (table->count + count > table->capacity) {
        table->capacity = 2 * table->capacity + count;
        table->rows = xreallocarray(table->rows, table->capacity, table->schema->row_size);
    }
    table->count += count;
    return table_row(table, table->count - count);
}

static void *add_rows(struct table *table, const void *rows, size_t count)
{
    return memcpy(make_room(table, count), rows, count * table->schema->row_size);
}

void *table_grow(struct table *table, size_t count)
{
    return count ? memset(make_room(table, count), 0, count * table->schema->row_size) : NULL;
}

void *table_append(struct table *table, const void *row)
{
    void *copy = add_rows(table, row, 1);
    row_copy_text(table->schema, copy);
    return copy;
}

void table_copy(struct table *table, const struct table *from)
{
    for (size_t i = 0; i < from->count; i++)
        table_append(table, table_row(from, i));
}

void table_take(struct table *table, struct table *from)
{
    if (from->count)
        add_rows(table, from->rows, from->count);
    from->count = 0;
}

void table_sort(struct table *table, int (*compare)(const void *, const void *))
{
    if (table->count)
        qsort(table->rows, table->count, table->schema->row_size, compare);
}

void table_fold(struct table *table, int (*compare)(const void *, const void *),
                bool (*fold)(void *kept, const void *next))
{
    table_sort(table, compare);
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        void *row = table_row(table, i);
        if (kept && fold(table_row(table, kept - 1), row))
            row_free_text(table->schema, row);
        else
            memmove(table_row(table, kept++), row, table->schema->row_size);
    }
    table->count = kept;
}

void table_clear(struct table *table)
{
    for (size_t c = 0; table->count && c < table->schema->column_count; c++) {
        const struct column *column = &table->schema->columns[c];
        for (size_t r = 0; column->type == COLUMN_TEXT && r < table->count; r++)
            free(*(char **)row_field(table_row(table, r), column));
    }
    free(table->rows);
    *table = (struct table){.schema = table->schema};
}
