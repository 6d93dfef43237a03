#include "view/as_table.h"

#include "model/tree.h"
#include "util/alloc.h"
#include "util/text.h"
#include "view/as_json.h"
#include "view/csv_writer.h"
#include "view/listing.h"

#include <stdlib.h>

struct step_rows {
    struct listing listing;
    struct flat_table *table;
    struct csv csv;
    json_t *row;
    char **paths; /* of the tree's rows, once they have been written */
};

/* The names with / between. A / or a \ in a name gets a \ in front, and an empty name is \0. */
static char *spell_path(const struct table *tree, int64_t row)
{
    const char *names[MOST_TREE_DEPTH];
    struct buffer path;
    buffer_open(&path);
    for (size_t i = 0, depth = tree_path(tree, row, names); i < depth; i++) {
        if (i)
            fputc('/', path.stream);
        if (!*names[i]) /* or its path could pass for none */
            fputs("\\0", path.stream);
        for (const char *at = names[i]; *at; at++) {
            if (*at == '/' || *at == '\\')
                fputc('\\', path.stream);
            fputc(*at, path.stream);
        }
    }
    return buffer_close(&path);
}

static void put_text(struct step_rows *rows, const char *text)
{
    if (rows->row)
        json_array_append_new(rows->row, json_of_text(text ? text : ""));
    else
        csv_text(&rows->csv, text ? text : "");
}

static void start_row(struct listing *out)
{
    struct step_rows *rows = (struct step_rows *)out;
    rows->row = rows->table->is_json ? json_array() : NULL;
    put_text(rows, out->a->launch->step_id);
}

static void put(struct listing *out, const struct listed_column *column, union cell cell)
{
    struct step_rows *rows = (struct step_rows *)out;
    enum cell_type type = column->declared.type;
    if (type == AS_PATH && cell.integer != NOT_KNOWN && !rows->paths[cell.integer])
        rows->paths[cell.integer] = spell_path(&out->a->step->tree, cell.integer);
    if (type == AS_TEXT)
        put_text(rows, cell.text);
    else if (type == AS_PATH)
        put_text(rows, cell.integer == NOT_KNOWN ? "" : rows->paths[cell.integer]);
    else if (type == AS_RANKS)
        put_text(rows, view_keep(out, text_ranges(cell.ranks->ranks, cell.ranks->count, SIZE_MAX)));
    else if (rows->row)
        json_array_append_new(rows->row, json_of_cell(out->a, type, cell));
    else if (type == AS_FLAG || type == AS_INDEX)
        csv_integer(&rows->csv, type == AS_FLAG ? cell.integer != 0 : cell.integer);
    else if (type >= AS_SECONDS)
        csv_real(&rows->csv, cell.real);
    else if (cell.integer < 0 && column->declared.if_unknown)
        csv_text(&rows->csv, column->declared.if_unknown);
    else
        csv_count(&rows->csv, cell.integer);
}

/* Takes over `value`. */
static void dump(json_t *value, FILE *out)
{
    json_dumpf(value, out,
               JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY);
    json_decref(value);
}

static void end_row(struct listing *out)
{
    struct step_rows *rows = (struct step_rows *)out;
    if (rows->row) {
        fputs(rows->table->has_rows ? ",\n" : "\n", rows->table->out);
        dump(rows->row, rows->table->out);
    } else {
        csv_end_row(&rows->csv);
    }
    rows->table->has_rows = true;
}

void flat_table_add_step(struct flat_table *table, struct sheet *sheet)
{
    static const struct listing_writer writer = {start_row, put, end_row};
    size_t tree_rows = sheet->a->step->tree.count;
    struct step_rows rows = {
        .table = table, .csv = {table->out}, .paths = xcalloc(tree_rows, sizeof(char *))};
    listing_open(&rows.listing, table->view, IN_TABLE, NULL);
    listing_start(&rows.listing, sheet, sheet_top(sheet, ALL_ROWS), &writer);
    listing_add_rows(&rows.listing, NULL);
    listing_close(&rows.listing);
    for (size_t i = 0; i < tree_rows; i++)
        free(rows.paths[i]);
    free(rows.paths);
}

void view_write_csv(FILE *out, const struct view *view, const void *parent)
{
    static const struct listing_writer writer = {NULL, put, end_row};
    struct step_rows rows = {.table = &(struct flat_table){out}, .csv = {out}};
    listing_open(&rows.listing, view, IN_TABLE, NULL);
    for (size_t i = 0; i < rows.listing.column_count; i++)
        csv_text(&rows.csv, rows.listing.columns[i].key);
    csv_end_row(&rows.csv);
    listing_start(&rows.listing, NULL, ALL_ROWS, &writer);
    listing_add_rows(&rows.listing, parent);
    listing_close(&rows.listing);
}

static json_t *describe_column(const char *key, const struct view_column *column)
{
    static const char *const units[AS_STAT] = {
        [AS_BYTES] = "B", [AS_SECONDS] = "s", [AS_RATE] = "B/s"};
    enum cell_type type = column->type;
    return json_pack("{s:s, s:s, s:s?, s:s*}", "name", key, "type",
                     type <= AS_RANKS   ? "text"
                     : type == AS_FLAG  ? "boolean"
                     : type <= AS_BYTES ? "integer"
                                        : "real",
                     "unit", column->unit ? column->unit : units[type], "null_is",
                     column->if_unknown);
}

json_t *flat_table_describe(const struct view *view)
{
    struct listing listing;
    listing_open(&listing, view, IN_TABLE, NULL);
    json_t *columns = json_pack("[o]", describe_column("step", &(struct view_column){0}));
    for (size_t i = 0; i < listing.column_count; i++)
        json_array_append_new(
            columns, describe_column(listing.columns[i].key, &listing.columns[i].declared));
    listing_close(&listing);
    return json_pack("{s:s, s:o}", "name", view->name, "columns", columns);
}

void flat_table_start(struct flat_table *table)
{
    json_t *description = flat_table_describe(table->view);
    json_t *columns = json_object_get(description, "columns");
    if (table->is_json) {
        fprintf(table->out, "{\"name\":\"%s\",\"columns\":", table->view->name);
        dump(json_incref(columns), table->out);
        fputs(",\"rows\":[", table->out);
    }
    for (size_t i = 0, count = json_array_size(columns); !table->is_json && i < count; i++)
        fprintf(table->out, "%s%c",
                json_string_value(json_object_get(json_array_get(columns, i), "name")),
                i + 1 < count ? ',' : '\n');
    json_decref(description);
}

void flat_table_end(struct flat_table *table)
{
    if (table->is_json)
        fputs("\n]}\n", table->out);
}
