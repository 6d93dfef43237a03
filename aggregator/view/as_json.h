/* A view in the JSON report: a list with an object for each row, or null if it is withheld. */
#ifndef VIEW_AS_JSON_H
#define VIEW_AS_JSON_H

#include "view/json_stream.h"
#include "view/json_values.h"
#include "view/view.h"

void view_stream(struct json_stream *stream, const char *key, const struct view *view,
                 struct sheet *sheet);

/* Each of these returns a new reference. `sheet` is NULL for rows that belong to no step. */

/* The rows that the view's `rows_of` gives for `parent`, or with no parent all of its rows. */
json_t *view_list(const struct view *view, struct sheet *sheet, const void *parent);

/* One item. */
json_t *view_object(view_columns *columns, struct sheet *sheet, const void *item);

json_t *json_of_cell(const struct analysis *a, enum cell_type type, union cell cell);

#endif
