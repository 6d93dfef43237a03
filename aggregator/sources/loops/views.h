/* Loops in the reports: a summary of each, and the times of its iterations. */
#ifndef SOURCES_LOOPS_VIEWS_H
#define SOURCES_LOOPS_VIEWS_H

#include "sources/loops/summary.h"
#include "view/source.h"

extern const struct view loops_view;

/* A table of its iterations' times, with bars. */
void print_loop_series(FILE *out, const struct analysis *a, const struct loop_summary *loop,
                       size_t most_rows);

#endif
