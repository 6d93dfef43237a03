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

const struct column *node_column(const struct schema *schema)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (schema->columns[i].role >= ROLE_NODE)
            return &schema->columns[i];
    return NULL;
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
    if (from->text)
        table_copy(table, from);
    else if (from->count)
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

/* Where a row's keys and figures lie. */
struct fields {
    size_t key_count, figure_count;
    size_t *keys, *figures;
};

static int64_t *field_at(const void *row, size_t offset)
{
    return (int64_t *)((char *)row + offset);
}

static int compare_keys(const void *a, const void *b, void *context)
{
    const struct fields *fields = context;
    int order = 0;
    for (size_t i = 0; !order && i < fields->key_count; i++)
        order = compare_integers(field_at(a, fields->keys[i]), field_at(b, fields->keys[i]));
    return order;
}

static void add_figures(struct fields fields, void *sum, const void *row)
{
    for (size_t i = 0; i < fields.figure_count; i++) {
        int64_t more = *field_at(row, fields.figures[i]), *count = field_at(sum, fields.figures[i]);
        *count = add_counts(*count, more);
    }
}

static size_t hash_keys(struct fields fields, const void *row)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < fields.key_count; i++)
        hash = (hash ^ hash >> 32 ^ (uint64_t)*field_at(row, fields.keys[i])) *
               UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(hash >> 32);
}

/* In a merge nearly all rows are like an earlier one, so only those that remain are sorted. */
void table_add_counts(struct table *table)
{
    const struct schema *schema = table->schema;
    if (table->count < 2)
        return;
    size_t *offsets = xcalloc(2 * schema->column_count, sizeof *offsets);
    struct fields fields = {.keys = offsets, .figures = offsets + schema->column_count};
    for (const struct column *c = schema->columns; c < schema->columns + schema->column_count; c++)
        if (c->role == ROLE_FIGURE)
            fields.figures[fields.figure_count++] = c->offset;
        else
            fields.keys[fields.key_count++] = c->offset;
    size_t slot_count = 4, kept = 0;
    while (slot_count < 2 * table->count)
        slot_count *= 2;
    void **slots = xcalloc(slot_count, sizeof *slots);
    for (size_t r = 0; r < table->count; r++) {
        void *row = table_row(table, r);
        size_t at = hash_keys(fields, row) & (slot_count - 1);
        while (slots[at] && compare_keys(slots[at], row, &fields) != 0)
            at = (at + 1) & (slot_count - 1);
        if (slots[at])
            add_figures(fields, slots[at], row);
        else
            slots[at] = memmove(table_row(table, kept++), row, schema->row_size);
    }
    free(slots);
    table->count = kept;
    qsort_r(table->rows, kept, schema->row_size, compare_keys, &fields);
    free(offsets);
}

void table_clear(struct table *table)
{
    for (size_t c = 0; table->count && !table->text && c < table->schema->column_count; c++) {
        const struct column *column = &table->schema->columns[c];
        for (size_t r = 0; column->type == COLUMN_TEXT && r < table->count; r++)
            free(*(char **)row_field(table_row(table, r), column));
    }
    free(table->text);
    free(table->rows);
    *table = (struct table){.schema = table->schema};
}
