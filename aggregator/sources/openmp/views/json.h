/* OpenMP in the JSON report. */
#ifndef SOURCES_OPENMP_VIEWS_JSON_H
#define SOURCES_OPENMP_VIEWS_JSON_H

#include "sources/openmp/summary.h"
#include "view/json_values.h"

json_t *json_of_openmp_efficiency(const struct analysis *a);

/* All its fields but the path and the threads. */
json_t *json_of_team(const struct team_summary *team);

/* The efficiencies, and the `most` regions with most time; null for a step without OpenMP. */
json_t *json_of_openmp(const struct analysis *a, size_t most);

#endif
