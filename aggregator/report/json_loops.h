/* The loops of the JSON report. */
#ifndef REPORT_JSON_LOOPS_H
#define REPORT_JSON_LOOPS_H

#include "report/json_values.h"

/* All its fields but the path. */
json_t *json_of_loop(const struct loop_summary *loop);

/* The `most` with most time; null if a filter has left them unknown. */
json_t *json_of_loops(const struct analysis *a, size_t most);

#endif
