/* What the text report says of a filter. */
#ifndef REPORT_TEXT_FILTER_H
#define REPORT_TEXT_FILTER_H

#include "analysis/analysis.h"

#include <stdio.h>

/* The report's first line, if the job is filtered. */
void print_filter(FILE *out, const struct job *job);

/* Labelled lines on the time inside the selected regions, if there are any. */
void print_region_answer(FILE *out, const struct analysis *a);

#endif
