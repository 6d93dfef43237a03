/* All processes of a crew call these together, and get the same outcome. Each returns false if one
 * of them is gone. */
#ifndef SOURCES_WAITS_EXACT_AGREEMENT_H
#define SOURCES_WAITS_EXACT_AGREEMENT_H

#include "crew/crew.h"

/* Replaces each count by its sum over the crew. With none, it only waits for all. */
bool agree_on_sums(const struct crew *crew, int64_t *counts, size_t count);

/* Gives each the rows of all, in no fixed order. */
bool agree_on_rows(const struct crew *crew, struct table *rows);

#endif
