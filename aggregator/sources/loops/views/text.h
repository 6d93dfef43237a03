/* The loops of the text report. Each prints nothing for a step that has no loop. */
#ifndef SOURCES_LOOPS_VIEWS_TEXT_H
#define SOURCES_LOOPS_VIEWS_TEXT_H

#include "analysis/analysis.h"
#include "report/report.h"
#include "sources/loops/summary.h"

#include <stdio.h>

/* A table with a row for each of `loops`, which are some of the analysis's. */
void print_loop_summaries(FILE *out, const struct analysis *a, const struct loop_summary *loops,
                          size_t count);

/* A table of its iterations' times, with bars. */
void print_loop_series(FILE *out, const struct analysis *a, const struct loop_summary *loop,
                       size_t most_rows);

/* The summaries, and the series of the first few. */
void print_loop_tables(FILE *out, const struct analysis *a, const struct report_options *options);

#endif
