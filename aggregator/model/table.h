/* Tables: growable arrays of structs, with a schema that lets one piece of code copy, free, store
 * and send any of them. A table owns the text that its rows point to. */
#ifndef MODEL_TABLE_H
#define MODEL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum column_type {
    COLUMN_INTEGER, /* int64_t */
    COLUMN_REAL,    /* double */
    COLUMN_TEXT,    /* const char *, never NULL in a table */
    COLUMN_LABEL,   /* int64_t in memory; stored as the text `labels[value]` */
};

struct column {
    const char *name;
    enum column_type type;
    size_t offset;
    const char *unit;          /* NULL if it has none */
    size_t length;             /* of an array of reals; else 0 */
    const char *const *labels; /* ends with NULL */
    /* The format version that added it, or 0. In earlier files it reads as not measured. */
    int64_t since;
};

struct schema {
    const struct column *columns;
    size_t column_count;
    size_t row_size;
    bool is_compressed; /* in a file, as its text is mostly padding */
};

#define INTEGER_COLUMN(row, field, unit)                            \
    {                                                               \
#field, COLUMN_INTEGER, offsetof(row, field), unit, 0, NULL \
    }
#define REAL_COLUMN(row, field, unit)                            \
    {                                                            \
#field, COLUMN_REAL, offsetof(row, field), unit, 0, NULL \
    }
#define TEXT_COLUMN(row, field)                                  \
    {                                                            \
#field, COLUMN_TEXT, offsetof(row, field), NULL, 0, NULL \
    }
#define SCHEMA_OF(row, columns)                                   \
    {                                                             \
        columns, sizeof(columns) / sizeof *(columns), sizeof(row) \
    }

struct table {
    const struct schema *schema;
    void *rows;
    size_t count, capacity;
    size_t rows_in_file; /* that a step has left there; see model/rank_tables.h */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `row` declare a variable */
#define FOR_EACH_ROW(type, row, table) \
    for (type *row = (table)->rows; row && row < (type *)(table)->rows + (table)->count; row++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void *table_row(const struct table *table, size_t index)
{
    return (char *)table->rows + index * table->schema->row_size;
}

static inline void *row_field(const void *row, const struct column *column)
{
    return (char *)row + column->offset;
}

/* Appends a copy of `row` and of its text, with "" for NULL. Returns the copy, which stays where it
 * is until the next append. */
void *table_append(struct table *table, const void *row);

/* Appends `count` rows of zeros, whose text the caller must set, and returns the first. */
void *table_grow(struct table *table, size_t count);

/* Appends a copy of every row of `from`. */
void table_copy(struct table *table, const struct table *from);

/* Moves every row of `from` to the end of `table`. `from` keeps its memory until table_clear. */
void table_take(struct table *table, struct table *from);

void table_sort(struct table *table, int (*compare)(const void *, const void *));

/* Sorts, and then keeps only the first of each run of rows for which `fold` returns true. */
void table_fold(struct table *table, int (*compare)(const void *, const void *),
                bool (*fold)(void *kept, const void *next));

/* Leaves the table empty and usable. */
void table_clear(struct table *table);

/* Make a lone row own its text, and free that again. */
void row_copy_text(const struct schema *schema, void *row);
void row_free_text(const struct schema *schema, void *row);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For sorting and searching an array of int64_t. */
static inline int compare_integers(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

#endif
