/* The text report's parts on sampled call paths. Each prints nothing if no rank was sampled. */
#ifndef SOURCES_SAMPLES_VIEWS_TEXT_H
#define SOURCES_SAMPLES_VIEWS_TEXT_H

#include "view/sheet.h"

/* Labelled lines: of the overview, and of the summary. */
void print_sampling_answer(FILE *out, struct sheet *sheet);
void print_top_functions(FILE *out, struct sheet *sheet);

/* Flat, top down, bottom up, by line, and the regions' hardware counts. */
void print_sample_tables(FILE *out, struct sheet *sheet);

#endif
