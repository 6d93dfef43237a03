/* Resource series as JSON, for the report and for the page. */
#ifndef REPORT_JSON_SERIES_H
#define REPORT_JSON_SERIES_H

#include "analysis/series_spread.h"

#include <jansson.h>

/* Returns a new reference: null for a step that has none, and NULL if its file is damaged. */
json_t *json_of_series(const struct profile *step, struct error *error);

#endif
