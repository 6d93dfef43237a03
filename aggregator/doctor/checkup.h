/* What `jobprof doctor` prints: one line for each thing that it looked at. */
#ifndef DOCTOR_CHECKUP_H
#define DOCTOR_CHECKUP_H

#include "util/alloc.h"

enum grade {
    GRADE_OK,
    GRADE_NOTE,
    GRADE_WARNING,
    GRADE_PROBLEM,
    GRADE_COUNT
};

struct checkup {
    size_t counts[GRADE_COUNT];
};

/* Prints the sentence on stdout, safe for a terminal, and counts it. */
void checkup_say(struct checkup *checkup, enum grade grade, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
