/* The two shapes that text reports are made of: labelled lines and tables. Both take users' text.
 */
#ifndef VIEW_LAYOUT_H
#define VIEW_LAYOUT_H

#include "model/table.h"
#include "util/alloc.h"
#include "util/units.h"

#include <stdbool.h>

enum {
    REPORT_COLUMNS = 100,
    LABEL_COLUMNS = 14,
    ROW_INDENT = 2,
    MOST_REGION_INDENT = 16,
};

/* Wraps at spaces. */
void print_line(FILE *out, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);

/* A table is an array of these that ends with zeros. Names get the width that is left. */
struct heading {
    const char *title;
    int width;
};

/* From now on, gives names at least so many columns, although lines get longer than usual. */
void layout_widen_names(size_t columns);

/* From now on, wraps labelled lines at so many columns, if that is fewer than usual. */
void layout_narrow_lines(size_t columns);

/* After an empty line. */
void print_headings(FILE *out, const char *title, const struct heading *headings);

/* Cuts the name to fit. */
void print_row(FILE *out, const struct heading *headings, size_t indent, const char *name,
               const struct figure *figures);

/* Whether a row's name is shown whole beside those figures. */
bool name_fits(const struct heading *headings, const char *name);

/* Gives a name that does not fit a line of its own. */
void print_long_row(FILE *out, const struct heading *headings, const char *name,
                    const struct figure *figures);
void print_indented_long_row(FILE *out, const struct heading *headings, size_t indent,
                             const char *name, const struct figure *figures);

/* The columns before the name of one of the rows of a step's tree. */
size_t region_indent(const struct table *tree, int64_t row);

#endif
