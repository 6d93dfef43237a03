/* Rooflines in the reports, and in the output of `jobprof roofline`. */
#ifndef SOURCES_ROOFLINE_VIEWS_H
#define SOURCES_ROOFLINE_VIEWS_H

#include "sources/roofline/chart/chart.h"
#include "view/source.h"

/* The whole program's point, and what bounds the `most` hottest loops; nothing if there is none. */
void print_roofline_answer(FILE *out, const struct roofline *roofline, size_t most);

/* Returns a new reference, in the shape that scripts written for Devito's read. */
json_t *json_of_chart(const struct analysis *a, const struct chart *chart);

#endif
