/* The reports on a job, one function for each format. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "view/sheet.h"

#include <stdio.h>

struct report_options {
    size_t top;        /* the most rows of each table; 0 for the format's own choice */
    const char *table; /* the one that report_table gives */
    bool is_json;      /* that table, or else it is CSV */
};

/* It may bring tables into memory, and fails if those are damaged. */
typedef int report_printer(FILE *out, struct job *job, const struct report_options *options,
                           struct error *error);

report_printer report_text, report_json, report_html, report_table;

/* Fails, naming the tables, if there is none of that name. `name` may be NULL. */
int report_check_table(const char *name, struct error *error);

/* Prints JSON: each table's name and columns. */
void report_list_tables(FILE *out);

#endif
