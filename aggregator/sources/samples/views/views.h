/* Sampled call paths in the reports. */
#ifndef SOURCES_SAMPLES_VIEWS_VIEWS_H
#define SOURCES_SAMPLES_VIEWS_VIEWS_H

#include "view/source.h"

/* Its parts in counters.c. */
extern const struct view counters_view;
view_columns region_counter_columns;

/* It prints nothing for a sampled step. */
void print_costly_paths(FILE *out, struct sheet *sheet);

/* Those in overview.c. Each prints nothing if no rank was sampled. */
void print_sampling_answer(FILE *out, struct sheet *sheet);
void print_top_functions(FILE *out, struct sheet *sheet);

#endif
