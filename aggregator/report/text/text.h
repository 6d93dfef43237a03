/* Two tables of the text report, with the `most` rows that have most time. */
#ifndef REPORT_TEXT_TEXT_H
#define REPORT_TEXT_TEXT_H

#include "analysis/analysis.h"

#include <stdio.h>

void print_regions(FILE *out, const struct analysis *a, size_t most);

/* The columns before a row's name in that table. */
size_t region_indent(const struct table *tree, int64_t row);

/* Of KIND_MPI or KIND_PMIX. */
void print_calls(FILE *out, const struct analysis *a, enum tree_kind kind, size_t most);

#endif
