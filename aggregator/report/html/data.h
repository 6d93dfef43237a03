/* The data that the page's scripts draw, as JSON. It is no interface: only web/ reads it. */
#ifndef REPORT_HTML_DATA_H
#define REPORT_HTML_DATA_H

#include "analysis/tree_spread.h"
#include "view/json_values.h"

enum {
    MOST_DRAWN_THREADS = 256
};

struct html_limits {
    size_t rows;       /* of a table */
    size_t tree_rows;  /* regions, and the calls and kernels in them */
    size_t regions;    /* those among them that --top allows */
    size_t spreads;    /* those that are drawn over the ranks */
    size_t series;     /* loops, and parallel regions: each has a chart */
    size_t name_bytes; /* a sentence or a kernel's full name may have four times as many */
};

/* Users' text, spelt as in a terminal, and cut short with an ellipsis past `most_bytes`. */
json_t *html_text(const char *bytes, size_t most_bytes);

/* Returns the JSON as text that can stand in a <script> element. Free it. */
char *html_dump(const json_t *value);

/* Takes over `rows`, which are the first of `all`. */
json_t *html_table(json_t *rows, size_t all);

/* Puts "first", "last" and "width", and under a filter how many ranks of each bin are "selected".
 */
void html_put_bins(json_t *chart, const struct profile *step, const struct rank_bins *bins);

/* What the page says of every step, from its digest. */
json_t *html_summary(const struct profile *step);

/* Findings, gaps, resources, metadata and settings. */
void html_put_facts(json_t *details, const struct analysis *a, const struct html_limits *limits);

/* The tree, loops, calls, message sizes, GPU work and devices. */
void html_put_tables(json_t *details, const struct analysis *a, const struct tree_spread *spread,
                     const struct html_limits *limits);

/* Sampled call paths, or null. */
json_t *html_samples(const struct analysis *a, const struct html_limits *limits);

/* The roofline; false if there is none, and null if a filter hides it. */
json_t *html_roofline(const struct analysis *a, const struct html_limits *limits);

/* The time split, heat map and matrix, as fine as fits in about `most_bytes`. */
int html_put_ranks(json_t *details, const struct profile *step, size_t most_bytes,
                   struct error *error);

#endif
