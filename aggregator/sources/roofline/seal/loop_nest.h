/* Finds the loops in a function's flow of control, of which only the part that ran is known. */
#ifndef SOURCES_ROOFLINE_SEAL_LOOP_NEST_H
#define SOURCES_ROOFLINE_SEAL_LOOP_NEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NO_STRETCH = -1
};

/* Code that runs from its first instruction to its last. Stretches come in the order of their
 * addresses, and name each other by their places in it. */
struct stretch {
    int32_t next[2]; /* or NO_STRETCH */
    bool is_switch;  /* it may lead to any that nothing else leads to */
    /* The result: the first stretch to run of the innermost loop that it is in, or NO_STRETCH. */
    int32_t loop;
    double runs;
};

void loop_nest_find(struct stretch *stretches, size_t count);

#endif
