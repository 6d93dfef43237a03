/* Which of a tree's rows a user means by a region's name, its path, or shell patterns. */
#ifndef ANALYSIS_REGION_MATCH_H
#define ANALYSIS_REGION_MATCH_H

#include "model/rows.h"

/* Sets `inside` for the regions whose path ends as `pattern` says, or with a leading slash is all
 * of it, and for every row below them. A name that has a slash or a star in it matches itself. */
void regions_mark(const struct table *tree, const char *pattern, bool *inside);

#endif
