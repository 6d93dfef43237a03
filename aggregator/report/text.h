/* Two tables of the text report, with the `most` rows that have most time. */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include "analysis/analysis.h"

#include <stdio.h>

void print_regions(FILE *out, const struct analysis *a, size_t most);

/* Of KIND_MPI or KIND_PMIX. */
void print_calls(FILE *out, const struct analysis *a, enum tree_kind kind, size_t most);

#endif
