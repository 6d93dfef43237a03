/* The data that the page's scripts draw, as JSON. It is no interface: only web/ reads it. */
#ifndef REPORT_HTML_DATA_H
#define REPORT_HTML_DATA_H

#include "analysis/tree_spread.h"
#include "report/tables/tables.h"

/* What the page says of every step, from its digest. */
json_t *html_summary(const struct profile *step);

/* Gaps, resources, and the top regions. */
void html_put_facts(json_t *details, const struct sheet *sheet);

/* Its parent is a tree_spread. */
extern const struct view html_tree_view;

/* The time split and matrix, as fine as fits in about `most_bytes` with the heat map. */
int html_put_ranks(json_t *details, const struct profile *step, size_t most_bytes,
                   struct error *error);

#endif
