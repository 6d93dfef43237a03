#include "model/columns.h"
#include "sources/imports/tables.h"

#include <string.h>

const char *const import_labels[] = {[IMPORT_OF_MODULE] = "import",
                                     [IMPORT_AT_START] = "constructors",
                                     [IMPORT_BY_DLOPEN] = "dlopen",
                                     [IMPORT_OF_OTHERS] = "others",
                                     NULL};

/* clang-format off */
#define ROW struct import_row
static const struct column columns[] = {
    LABEL(kind, import_labels), TEXT(statement), TEXT(file), INTEGER(line), TEXT(package),
    INTEGER(ranks), INTEGER(loads),
    INTEGER_COLUMN(ROW, time_ns, "ns"), INTEGER_COLUMN(ROW, cpu_ns, "ns"),
    INTEGER_COLUMN(ROW, file_ns, "ns"), INTEGER(uncached), BYTES(uncached_bytes),
};
static const struct schema schema = SCHEMA_OF(ROW, columns);
#undef ROW
/* clang-format on */

void import_row_add(struct import_row *sum, const struct import_row *more)
{
    sum->loads = add_counts(sum->loads, more->loads);
    sum->time_ns = add_counts(sum->time_ns, more->time_ns);
    sum->cpu_ns = add_counts(sum->cpu_ns, more->cpu_ns);
    sum->file_ns = add_counts(sum->file_ns, more->file_ns);
    sum->uncached = add_counts(sum->uncached, more->uncached);
    sum->uncached_bytes = add_counts(sum->uncached_bytes, more->uncached_bytes);
}

int imports_compare_statements(const void *first, const void *second)
{
    const struct import_row *a = first, *b = second;
    int order = COMPARE(a->kind, b->kind);
    order = order ? order : strcmp(a->statement, b->statement);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

static int compare_keys(const void *first, const void *second)
{
    const struct import_row *a = first, *b = second;
    int order = imports_compare_statements(a, b);
    return order ? order : strcmp(a->package, b->package);
}

int imports_compare_costliest_first(const void *first, const void *second)
{
    const struct import_row *a = first, *b = second;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns) : compare_keys(a, b);
}

static bool fold_row(void *kept, const void *next)
{
    struct import_row *sum = kept;
    const struct import_row *more = next;
    if (compare_keys(sum, more) != 0)
        return false;
    sum->ranks = add_counts(sum->ranks, more->ranks);
    import_row_add(sum, more);
    return true;
}

void imports_fold(struct table *rows)
{
    table_fold(rows, compare_keys, fold_row);
}

static bool are_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    FOR_EACH_ROW (const struct import_row, row, rows)
        if (row->ranks < 1 || row->loads < 0 || row->time_ns < 0 || row->cpu_ns < 0 ||
            row->file_ns < 0 || row->uncached < 0 || row->uncached_bytes < 0)
            return false;
    return true;
}

static const struct table_declaration tables[] = {
    {"imports", &schema, &schema, TABLE_OF_STEP, .fold = imports_fold, .are_sound = are_sound},
};

const struct source imports_source = {
    SOURCE_TABLES(tables),
    .merging = &imports_merging,
    .sealing = &imports_sealing,
    .views = &imports_views,
};
