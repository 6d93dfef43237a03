/* What `jobprof top` prints. */
#ifndef TOP_PRINT_H
#define TOP_PRINT_H

#include "top/steps.h"

#include <stdio.h>

struct top_screen {
    const char *subject;
    const struct live_steps *steps;
    size_t silent_nodes;
    size_t lines, columns; /* that the text must fit */
};

void top_print_text(FILE *out, const struct top_screen *screen);
void top_print_json(FILE *out, const struct top_screen *screen);

#endif
