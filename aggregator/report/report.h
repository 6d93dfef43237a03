/* The reports on a job, one function for each format. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "model/profile.h"
#include "util/error.h"

#include <stdio.h>

enum {
    ALL_ROWS = INT32_MAX
};

struct report_options {
    size_t top;        /* the most rows of each table; 0 for the format's own choice */
    const char *table; /* the one to give as CSV */
};

static inline size_t rows_to_show(const struct report_options *options, size_t usual)
{
    return options->top ? options->top : usual;
}

/* It may bring tables into memory, and fails if those are damaged. */
typedef int report_printer(FILE *out, struct job *job, const struct report_options *options,
                           struct error *error);

report_printer report_text, report_json;

#endif
