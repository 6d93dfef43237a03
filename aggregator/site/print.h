/* A site's sums, one function for each format. */
#ifndef SITE_PRINT_H
#define SITE_PRINT_H

#include "site/sums.h"

#include <stdio.h>

struct site_options {
    enum grouping tables[GROUPINGS]; /* CSV has only the first */
    size_t table_count;
    size_t top; /* the most rows of each; 0 for the format's own choice */
};

typedef void site_printer(FILE *out, const struct site_sums *site,
                          const struct site_options *options);

site_printer site_text, site_json, site_csv;

/* The end of the text: what is in no figure. Prints nothing if all could be read. */
void site_print_skipped(FILE *out, const struct site_sums *site, size_t top);

#endif
