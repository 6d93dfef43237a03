/* The text report's parts on sampled call paths. Each prints nothing if no rank was sampled. */
#ifndef SOURCES_SAMPLES_VIEWS_TEXT_H
#define SOURCES_SAMPLES_VIEWS_TEXT_H

#include "analysis/analysis.h"
#include "report/report.h"

/* Labelled lines: of the overview, and of the summary. */
void print_sampling_answer(FILE *out, const struct analysis *a);
void print_top_functions(FILE *out, const struct analysis *a);

/* Flat, top down, bottom up, by line, and the regions' hardware counts. */
void print_sample_tables(FILE *out, const struct analysis *a, const struct report_options *options);

#endif
