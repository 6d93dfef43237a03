/* The opening of a step's report: the answer, in labelled lines. */
#ifndef REPORT_OVERVIEW_H
#define REPORT_OVERVIEW_H

#include "analysis/analysis.h"

#include <stdio.h>

void overview_print(FILE *out, const struct analysis *analysis);

/* About ten lines for the end of a step: the overview in brief, and where the profile is. */
void overview_print_summary(FILE *out, const struct profile *step, const char *folder);

#endif
