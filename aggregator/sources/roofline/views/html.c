/* The page's roofline: the shapes of its plot, and the rows of its table. */
#include "sources/roofline/views/json.h"
#include "sources/roofline/views/views.h"
#include "util/alloc.h"

#include <math.h>

enum {
    MOST_DRAWN = 12,
    MOST_LISTED = 100,
};

static json_t *shapes_of(const struct drawing *drawing)
{
    json_t *shapes = json_array();
    for (const struct shape *at = drawing->shapes; at < END_OF(drawing->shapes, drawing->count);
         at++) {
        json_t *shape = json_pack("[i,i,b,b]", at->kind, at->ink, at->is_open, at->is_bold);
        const double numbers[] = {at->x, at->y, at->to_x, at->to_y, at->size, at->angle};
        for (size_t i = 0; i < LENGTH_OF(numbers); i++)
            json_array_append_new(shape, json_of_real(round(numbers[i] * 100) / 100));
        if (at->text)
            json_array_append_new(shape, json_of_text(at->text));
        json_array_append_new(shapes, shape);
    }
    return shapes;
}

static void add_rows(json_t *rows, const struct analysis *a, const struct roofline_point *points,
                     size_t count, const struct page_limits *limits)
{
    for (size_t i = 0; i < count && i < limits->rows && i < MOST_LISTED; i++) {
        json_t *row = json_of_point(a, &points[i]);
        json_put(row, "name", page_text(points[i].name, limits->name_bytes));
        static const char *const unshown[] = {"function", "file", "module", "path"};
        for (size_t key = 0; key < LENGTH_OF(unshown); key++)
            json_object_del(row, unshown[key]);
        json_array_append_new(rows, row);
    }
}

static json_t *roofline_json(const struct sheet *sheet, const struct page_limits *limits)
{
    const struct analysis *a = sheet->a;
    const struct roofline *r = roofline_summary(a);
    if (!step_has_roofline(a->step))
        return roofline_is_withheld(a->step) ? json_null() : json_false();
    struct chart chart;
    struct drawing drawing;
    chart_create(r, (struct chart_options){CHART_ALL, 0, 1, r->overview.precision, MOST_DRAWN},
                 &chart);
    chart_draw(&chart, NULL, NULL, &drawing);
    json_t *rows = json_array();
    add_rows(rows, a, r->loops, r->loop_count, limits);
    add_rows(rows, a, r->declared, r->declared_count, limits);
    json_t *object = json_pack("{s:f,s:f,s:o,s:o}", "width", drawing.width, "height",
                               drawing.height, "shapes", shapes_of(&drawing), "points",
                               page_table(rows, r->loop_count + r->declared_count));
    drawing_destroy(&drawing);
    chart_destroy(&chart);
    return object;
}

void put_roofline_in_page(json_t *details, struct sheet *sheet)
{
    struct page_limits limits = *sheet->limits;
    limits.rows = page_rows(sheet, limits.rows);
    json_put(details, "roofline", roofline_json(sheet, &limits));
}
