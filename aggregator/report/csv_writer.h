/* Writes CSV (RFC 4180, in UTF-8) that a spreadsheet shows as it is: no cell becomes a formula, and
 * none holds a control character. */
#ifndef REPORT_CSV_WRITER_H
#define REPORT_CSV_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start it as {out}. */
struct csv {
    FILE *out;
    bool has_cell; /* in this row */
};

/* Any bytes at all. Text that a spreadsheet would compute gets a ' in front. */
void csv_text(struct csv *csv, const char *text);

/* Both leave the cell empty for what was not measured: a negative count, or a real that is no
 * finite number. */
void csv_count(struct csv *csv, int64_t count);
void csv_real(struct csv *csv, double value);

void csv_end_row(struct csv *csv);

#endif
