/* The GPU parts of the text report. Each prints nothing for a step that has nothing for it. */
#ifndef SOURCES_GPU_VIEWS_TEXT_H
#define SOURCES_GPU_VIEWS_TEXT_H

#include "view/sheet.h"

#include <stdio.h>

/* The first few kernels, or the first few of the other operations. */
struct shortlist {
    const struct gpu_total **totals;
    char **names;
    size_t shown, count;
};

struct shortlist select_totals(const struct analysis *a, bool kernels, size_t most, size_t columns);
void shortlist_destroy(struct shortlist *s);

/* Two labelled lines: how busy the devices were, and the efficiencies. */
void print_gpu_answer(FILE *out, struct sheet *sheet);

/* One labelled line. */
void print_top_kernels(FILE *out, struct sheet *sheet);

/* Kernels, copies, calls into the runtime, and devices. */
void print_gpu_tables(FILE *out, struct sheet *sheet);

#endif
