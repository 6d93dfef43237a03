/* Writes CSV in UTF-8, quoted as in RFC 4180, with a line for each row. No cell becomes a formula
 * in a spreadsheet, and none holds a control character. docs/tables.md gives the rules. */
#ifndef VIEW_CSV_WRITER_H
#define VIEW_CSV_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start it as {out}. */
struct csv {
    FILE *out;
    bool has_cell; /* in this row */
};

/* Any bytes at all, with the unsafe ones spelt as \xNN. Text that a spreadsheet would compute gets
 * a ' in front, and so does text that starts with one: taking one off always undoes it. */
void csv_text(struct csv *csv, const char *text);

/* Both leave the cell empty for what was not measured: a negative count, or a real that is no
 * finite number. */
void csv_count(struct csv *csv, int64_t count);
void csv_real(struct csv *csv, double value);

/* For numbers that may be negative. */
void csv_integer(struct csv *csv, int64_t number);

void csv_end_row(struct csv *csv);

#endif
