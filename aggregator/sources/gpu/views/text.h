/* The GPU parts of the text report. Each prints nothing for a step that has nothing for it. */
#ifndef SOURCES_GPU_VIEWS_TEXT_H
#define SOURCES_GPU_VIEWS_TEXT_H

#include "analysis/analysis.h"
#include "report/report.h"

#include <stdio.h>

/* Two labelled lines: how busy the devices were, and the efficiencies. */
void print_gpu_answer(FILE *out, const struct analysis *a);

/* One labelled line. */
void print_top_kernels(FILE *out, const struct analysis *a);

/* Kernels, copies, calls into the runtime, and devices. */
void print_gpu_tables(FILE *out, const struct analysis *a, const struct report_options *options);

#endif
