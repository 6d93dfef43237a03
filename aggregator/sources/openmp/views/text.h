/* The OpenMP parts of the text report. Each prints nothing for a step without parallel regions. */
#ifndef SOURCES_OPENMP_VIEWS_TEXT_H
#define SOURCES_OPENMP_VIEWS_TEXT_H

#include "analysis/analysis.h"

#include <stdio.h>

/* Labelled lines: the efficiencies. */
void print_openmp_answer(FILE *out, const struct analysis *a);

/* A row for each of the `most` parallel regions with most time. */
void print_teams(FILE *out, const struct analysis *a, size_t most);

#endif
