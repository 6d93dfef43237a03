/* The text report's parts on rooflines. Each prints nothing for a step that has none. */
#ifndef SOURCES_ROOFLINE_VIEWS_TEXT_H
#define SOURCES_ROOFLINE_VIEWS_TEXT_H

#include "analysis/analysis.h"
#include "sources/roofline/summary.h"

#include <stdio.h>

/* The whole program's point, and what bounds the `most` hottest loops. */
void print_roofline_answer(FILE *out, const struct roofline *roofline, size_t most);

void print_roofline_tables(FILE *out, const struct analysis *a, size_t most);

#endif
