/* A view as a table of the text report. */
#ifndef VIEW_AS_TEXT_H
#define VIEW_AS_TEXT_H

#include "view/layout.h"
#include "view/view.h"

/* Prints nothing if it has no rows, and one sentence if they are withheld. */
void view_print(FILE *out, const struct view *view, struct sheet *sheet);

/* For a view's `rows`: a line among the rows, cut to fit. Other formats pass over it. */
void view_note(struct listing *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether a row with that name, and the usual indent, takes one line. It does in other formats. */
bool view_name_fits(const struct listing *out, const char *name);

#endif
