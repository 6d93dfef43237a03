/* Tables: growable arrays of structs, with a schema that lets one piece of code copy, free, store
 * and send any of them. A table owns the text that its rows point to. */
#ifndef MODEL_TABLE_H
#define MODEL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An integer that was not measured, or no row. A real that was not measured is NaN. */
#define NOT_KNOWN INT64_C(-1)

/* Adds counts, of which either may be NOT_KNOWN. */
static inline int64_t add_counts(int64_t a, int64_t b)
{
    int64_t sum;
    if (a < 0 || b < 0)
        return NOT_KNOWN;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

enum column_type {
    COLUMN_INTEGER, /* int64_t */
    COLUMN_REAL,    /* double */
    COLUMN_TEXT,    /* const char *, never NULL in a table */
    COLUMN_LABEL,   /* int64_t in memory; stored as the text `labels[value]` */
};

enum column_role {
    ROLE_FIGURE,
    ROLE_KEY,          /* for table_add_counts: rows that differ in it stay apart */
    ROLE_NODE,         /* a key that is a row of the profile's tree; a table has at most one */
    ROLE_NODE_OR_NONE, /* or else NOT_KNOWN */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): initializers follow this order */
struct column {
    const char *name;
    enum column_type type;
    size_t offset;
    const char *unit;          /* NULL if it has none */
    size_t length;             /* of an array of reals; else 0 */
    const char *const *labels; /* ends with NULL */
    /* The format version that added it, or 0. In earlier files it reads as not measured. */
    int64_t since;
    enum column_role role;
};

struct table;

struct schema {
    const struct column *columns;
    size_t column_count;
    size_t row_size;
    bool is_compressed; /* in a file, as its text is mostly padding */
    /* Or NULL. Completes rows that were read from a file that lacks a column with a `since`. */
    void (*upgrade)(struct table *rows);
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
    bool is_withheld;    /* it has rows, but only for all ranks, and some ranks were left out */
    /* Or NULL: one block with all the rows' text. Such a table is only read, taken from or cleared.
     */
    char *text;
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

/* Returns the column that points into the tree, or NULL. */
const struct column *node_column(const struct schema *schema);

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

/* For a table of integers: sorts by the keys, and adds up the counts of rows that are alike. */
void table_add_counts(struct table *table);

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
