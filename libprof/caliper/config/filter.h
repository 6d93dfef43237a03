/* Caliper's filters on names: `a,b`, `match(a,b)`, `startswith(a)` and `regex(a.*)`. */
#ifndef CALIPER_CONFIG_FILTER_H
#define CALIPER_CONFIG_FILTER_H

#include "caliper/config/reader.h"

/* Start it as zeros. */
struct name_filter {
    struct pattern *patterns;
};

/* Reads to the end of the text. Destroy the filter even on failure. */
bool filter_read(struct name_filter *filter, struct reader *reader);

bool filter_matches(const struct name_filter *filter, const char *name);
void filter_destroy(struct name_filter *filter);

#endif
