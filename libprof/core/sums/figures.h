/* Adds up the figures of one record, by its rules. */
#ifndef CORE_SUMS_FIGURES_H
#define CORE_SUMS_FIGURES_H

#include "core/rules.h"

/* Makes a child's record fit for a sum: ends at the time `end` what it had left open, and clears
 * what only its writer needed. Returns its rules, or NULL if it cannot be added up. */
const struct record_rules *figures_settle(struct journal_record *record, int64_t end);

/* Adds `more`, which it may change, to an equal record or item. */
void figures_add(const struct record_rules *rules, void *sum, void *more);

#endif
