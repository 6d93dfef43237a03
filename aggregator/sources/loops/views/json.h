/* The loops of the JSON report. */
#ifndef SOURCES_LOOPS_VIEWS_JSON_H
#define SOURCES_LOOPS_VIEWS_JSON_H

#include "sources/loops/summary.h"
#include "view/json_values.h"

/* All its fields but the path. */
json_t *json_of_loop(const struct loop_summary *loop);

/* The `most` with most time; null if a filter has left them unknown. */
json_t *json_of_loops(const struct analysis *a, size_t most);

#endif
