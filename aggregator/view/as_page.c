#include "view/as_page.h"

#include "util/alloc.h"
#include "util/text.h"
#include "view/as_json.h"
#include "view/listing.h"

#include <stdlib.h>

json_t *page_text(const char *bytes, size_t most_bytes)
{
    char *text = text_printable(bytes);
    size_t length = text_whole_bytes(text, most_bytes);
    char *cut = xformat("%.*s%s", (int)length, text, text[length] ? "\u2026" : "");
    json_t *string = json_string(cut);
    free(cut);
    free(text);
    return string;
}

json_t *page_table(json_t *rows, size_t all)
{
    return json_pack("{s:o, s:I}", "rows", rows, "all", (json_int_t)all);
}

void page_put_bins(json_t *chart, const struct profile *step, const struct rank_bins *bins)
{
    json_put(chart, "first", json_of_count(bins->first));
    json_put(chart, "last", json_of_count(bins->last));
    json_put(chart, "width", json_of_count(bins->width));
    if (!step->selection.ranks)
        return;
    json_t *selected = json_array();
    for (size_t i = 0; i < bins->count; i++)
        json_array_append_new(selected, json_of_count(rank_bin_selected(step, bins, i)));
    json_put(chart, "selected", selected);
}

json_t *view_page_description(const struct view *view)
{
    /* web/views.js has a way to show each. */
    static const char *const types[] = {"text",   "text",   "text",  "flag",    "count",
                                        "number", "number", "bytes", "seconds", "share",
                                        "real",   "rate",   "",      ""};
    _Static_assert(LENGTH_OF(types) == AS_JSON + 1, "each type has a name");
    struct listing listing;
    listing_open(&listing, view, IN_PAGE, view->page);
    json_t *columns = json_array();
    for (size_t i = 0; i < listing.column_count; i++) {
        const struct listed_column *column = &listing.columns[i];
        if (column->place != NOT_SHOWN)
            json_array_append_new(columns, json_pack("[s, s, s, s?]", column->key,
                                                     types[column->declared.type], column->title,
                                                     column->declared.hint));
    }
    json_t *description =
        json_pack("{s:s, s:o, s:b}", "title", view_keep(&listing, view_title(view)), "columns",
                  columns, "isCard", view_appears(view, IN_CARD));
    listing_close(&listing);
    return description;
}

struct arrays {
    struct listing listing;
    json_t *rows, *row;
};

static void put(struct listing *out, const struct listed_column *column, union cell cell)
{
    enum cell_type type = column->declared.type;
    size_t bytes = out->sheet->limits->name_bytes * (column->declared.is_long ? 4 : 1);
    json_t *value;
    if (type == AS_PATH)
        value = page_text(view_keep(out, path_end(out->a, cell.integer, " \u203a ")), 2 * bytes);
    else if (type == AS_RANKS)
        value =
            page_text(view_keep(out, text_ranges(cell.ranks->ranks, cell.ranks->count, 8)), bytes);
    else
        value = type == AS_TEXT && cell.text ? page_text(cell.text, bytes)
                                             : json_of_cell(out->a, type, cell);
    json_array_append_new(((struct arrays *)out)->row, value);
}

static void start_row(struct listing *out)
{
    ((struct arrays *)out)->row = json_array();
}

static void end_row(struct listing *out)
{
    struct arrays *arrays = (struct arrays *)out;
    json_array_append_new(arrays->rows, arrays->row);
}

json_t *view_page_table(const struct view *view, struct sheet *sheet, const void *parent)
{
    static const struct listing_writer writer = {start_row, put, end_row};
    struct arrays arrays = {.rows = json_array()};
    struct listing *listing = &arrays.listing;
    listing_open(listing, view, IN_PAGE, view->page);
    size_t room = view->has_charts ? sheet->limits->charts : sheet->limits->rows;
    listing_start(listing, sheet, view->rows ? page_rows(sheet, room) : room, &writer);
    listing_add_rows(listing, parent);
    json_t *table = page_table(arrays.rows, listing->row_count + listing->left_out);
    if (view_is_withheld(view, sheet->a->step))
        json_put(table, "withheld", json_string(view_keep(listing, view_withheld_sentence(view))));
    listing_close(listing);
    return table;
}
