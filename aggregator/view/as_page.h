/* A view as data of the page. That is no interface: only report/web/ and the cards read it. Each
 * function returns a new reference. */
#ifndef VIEW_AS_PAGE_H
#define VIEW_AS_PAGE_H

#include "analysis/rank_bins.h"
#include "view/json_values.h"
#include "view/view.h"

/* Its title and columns, which the page holds once for all steps. */
json_t *view_page_description(const struct view *view);

/* A page_table with an array of cells for each row, or with the sentence "withheld". `parent` is
 * as for view_list. */
json_t *view_page_table(const struct view *view, struct sheet *sheet, const void *parent);

/* Takes over `rows`, which are the first of `all`. */
json_t *page_table(json_t *rows, size_t all);

/* Puts "first", "last" and "width", and under a filter how many ranks of each bin are "selected".
 */
void page_put_bins(json_t *chart, const struct profile *step, const struct rank_bins *bins);

/* Users' text, spelt as in a terminal, and cut short with an ellipsis past `most_bytes`. */
json_t *page_text(const char *bytes, size_t most_bytes);

/* `room`, or what --top gave if that is less. */
static inline size_t page_rows(const struct sheet *sheet, size_t room)
{
    return sheet->top && sheet->top < room ? sheet->top : room;
}

#endif
