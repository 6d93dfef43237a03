/* Resource series as JSON, for the report and for the page. */
#ifndef SOURCES_SERIES_VIEWS_JSON_H
#define SOURCES_SERIES_VIEWS_JSON_H

#include "sources/series/summary.h"

#include <jansson.h>

/* Returns a new reference: null for a step that has none, and NULL if its file is damaged. */
json_t *json_of_series(const struct profile *step, struct error *error);

#endif
