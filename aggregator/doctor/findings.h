/* What `jobprof doctor` prints: one line for each thing that it looked at. */
#ifndef DOCTOR_FINDINGS_H
#define DOCTOR_FINDINGS_H

#include "util/alloc.h"

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE,
    VERDICT_WARNING,
    VERDICT_PROBLEM,
    VERDICT_COUNT
};

struct findings {
    size_t counts[VERDICT_COUNT];
};

/* Prints the sentence on stdout, safe for a terminal, and counts it. */
void finding(struct findings *findings, enum verdict verdict, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
