#include "view/as_json.h"

#include "view/listing.h"

#include <string.h>

json_t *json_of_cell(const struct analysis *a, enum cell_type type, union cell cell)
{
    switch (type) {
    case AS_TEXT:
        return cell.text ? json_of_text(cell.text) : json_null();
    case AS_PATH:
        return json_of_path(a, cell.integer);
    case AS_RANKS:
        return json_of_ranks(cell.ranks);
    case AS_FLAG:
        return json_boolean(cell.integer);
    case AS_INDEX:
        return json_integer(cell.integer);
    case AS_STAT:
        return cell.stat ? json_of_stat(cell.stat) : json_null();
    case AS_JSON:
        return cell.json;
    default:
        return type < AS_SECONDS ? json_of_count(cell.integer) : json_of_real(cell.real);
    }
}

struct objects {
    struct listing listing;
    struct json_stream *stream; /* that gets the rows, or else */
    json_t *list;
    json_t *row;
};

static void start_row(struct listing *out)
{
    ((struct objects *)out)->row = json_object();
}

static void put(struct listing *out, const struct listed_column *column, union cell cell)
{
    json_t *object = ((struct objects *)out)->row;
    const char *key = column->declared.json ? column->declared.json : column->key;
    for (const char *dot; (dot = strchr(key, '.')); key = dot + 1) {
        char outer[KEY_BYTES];
        snprintf(outer, sizeof outer, "%.*s", (int)(dot - key), key);
        if (!json_object_get(object, outer))
            json_put(object, outer, json_object());
        object = json_object_get(object, outer);
    }
    json_put(object, key, json_of_cell(out->a, column->declared.type, cell));
}

static void end_row(struct listing *out)
{
    struct objects *objects = (struct objects *)out;
    if (objects->stream)
        json_stream_put(objects->stream, NULL, objects->row);
    else
        json_array_append_new(objects->list, objects->row);
}

static void write_objects(struct objects *objects, const struct view *view, struct sheet *sheet,
                          const void *parent)
{
    static const struct listing_writer writer = {start_row, put, end_row};
    listing_open(&objects->listing, view, IN_JSON, NULL);
    listing_start(&objects->listing, sheet, sheet ? sheet_top(sheet, ALL_ROWS) : ALL_ROWS, &writer);
    listing_add_rows(&objects->listing, parent);
    listing_close(&objects->listing);
}

void view_stream(struct json_stream *stream, const char *key, const struct view *view,
                 struct sheet *sheet)
{
    if (view_is_withheld(view, sheet->a->step)) {
        json_stream_put(stream, key, json_null());
        return;
    }
    json_stream_open(stream, key, '[');
    write_objects(&(struct objects){.stream = stream}, view, sheet, NULL);
    json_stream_close(stream, ']');
}

json_t *view_list(const struct view *view, struct sheet *sheet, const void *parent)
{
    if (sheet && view_is_withheld(view, sheet->a->step))
        return json_null();
    struct objects objects = {.list = json_array()};
    write_objects(&objects, view, sheet, parent);
    return objects.list;
}

json_t *view_object(view_columns *columns, struct sheet *sheet, const void *item)
{
    json_t *list = view_list(&(struct view){"", columns, .rows_of = view_add}, sheet, item);
    json_t *object = json_incref(json_array_get(list, 0));
    json_decref(list);
    return object;
}
