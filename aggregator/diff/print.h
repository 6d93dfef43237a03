/* The comparison of two profiles, one function for each format. */
#ifndef DIFF_PRINT_H
#define DIFF_PRINT_H

#include "diff/check.h"

/* `check` may be NULL. `top` is the most rows at each end of a table, or 0 for the format's own
 * choice. */
typedef void diff_printer(FILE *out, const struct job_diff *diff, const struct check *check,
                          size_t top);

diff_printer diff_text, diff_json, diff_csv;

/* The end of the text: the verdict and its reasons. */
void diff_print_verdict(FILE *out, const struct job_diff *diff, const struct check *check,
                        size_t top);

/* The rows of these kinds make one table. */
struct diff_table {
    const char *key, *title;
    enum tree_kind first, last;
};

enum {
    DIFF_TABLES = 6
};

extern const struct diff_table diff_tables[DIFF_TABLES];

/* Lists a table's rows in their order, and returns how many there are. Of the slower, the faster,
 * and the rest, it keeps `top` each, or all if that is 0. It passes over those that changed by less
 * than `least_s`. Free `*rows`. */
size_t diff_select(const struct step_diff *step, const struct diff_table *table, size_t top,
                   double least_s, const struct row_change ***rows);

#endif
