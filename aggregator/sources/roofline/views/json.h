/* Rooflines as JSON. Each function returns a new reference. */
#ifndef SOURCES_ROOFLINE_VIEWS_JSON_H
#define SOURCES_ROOFLINE_VIEWS_JSON_H

#include "sources/roofline/chart/chart.h"
#include "view/json_values.h"

json_t *json_of_point(const struct analysis *a, const struct roofline_point *point);

/* For the JSON report: null for a step that has none. */
json_t *json_of_roofline(const struct analysis *a, size_t most);

/* For `jobprof roofline`, in the shape that scripts written for Devito's read. */
json_t *json_of_chart(const struct analysis *a, const struct chart *chart);

#endif
