#include "sources/imports/tables.h"
#include "util/alloc.h"
#include "view/source.h"

#include <inttypes.h>
#include <string.h>

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static double per_rank_s(const struct import_row *row, int64_t ns)
{
    return (double)ns / 1e9 / (double)row->ranks;
}

/* As "app.py:3 import pandas (numpy)". */
static char *description(const struct import_row *row)
{
    if (row->kind == IMPORT_OF_OTHERS)
        return xstrdup("(others)");
    if (row->kind != IMPORT_OF_MODULE)
        return xformat("%s %s", import_labels[row->kind], row->statement);
    const char *package = *row->package ? row->package : "others";
    if (row->line == NOT_KNOWN)
        return xformat("import %s (%s)", row->statement, package);
    return xformat("%s:%" PRId64 " import %s (%s)", row->file, row->line, row->statement, package);
}

static void import_columns(struct listing *out, const void *item)
{
    const struct import_row *row = item;
    SHOW_TEXT(out, "load", view_keep(out, description(row)), .only = IN_TEXT | IN_PAGE);
    SHOW_TEXT(out, "kind", import_labels[row->kind]);
    SHOW_TEXT(out, "name", unless_empty(row->statement));
    SHOW_TEXT(out, "file", unless_empty(row->file));
    SHOW_NUMBER(out, "line", row->line);
    SHOW_TEXT(out, "package", unless_empty(row->package));
    SHOW_COUNT(out, "ranks", row->ranks);
    SHOW_COUNT(out, "loads", row->loads, .hint = "Modules or libraries, over all ranks");
    SHOW_SECONDS(out, "time_s", per_rank_s(row, row->time_ns),
                 .hint = "The mean of the ranks that loaded it");
    SHOW_SECONDS(out, "cpu_s", per_rank_s(row, row->cpu_ns), .title = "on a CPU");
    SHOW_SECONDS(out, "file_io_s", per_rank_s(row, row->file_ns), .title = "in files");
    SHOW_COUNT(out, "uncached", row->uncached, .title = "no .pyc",
               .hint = "Modules that are compiled at every start");
}

static void import_rows(struct listing *out)
{
    const struct table *rows = imports_table(out->a->step);
    struct table sorted = {rows->schema};
    FOR_EACH_ROW (const struct import_row, row, rows)
        table_append(&sorted, row);
    table_sort(&sorted, imports_compare_costliest_first);
    FOR_EACH_ROW (const struct import_row, row, &sorted)
        view_add_top(out, row);
    table_clear(&sorted);
}

static const struct view imports = {
    "imports",
    import_columns,
    imports_table,
    import_rows,
    .only = IN_TABLE | IN_JSON | IN_TEXT | IN_CARD,
    .title = "Imports and libraries",
    .subject = "Imports are",
    .text = "load ranks:6 time_s:9 cpu_s:9 file_io_s:9",
    .place = TABLES_AFTER_CALLS,
    .usual_rows = 5,
    .page = "load ranks loads time_s cpu_s file_io_s uncached",
};

const struct source_views imports_views = {VIEWS(&imports)};
