/* Values: checks what was written for a key, and gives it the one spelling that settings hold. */
#ifndef CONFIG_VALUES_H
#define CONFIG_VALUES_H

#include "config/keys.h"
#include "util/error.h"

/* Returns the plain spelling, which this function leaves as it is. A list has commas between its
 * items, as journal/filters.h reads them. */
char *value_normalise(const struct key *key, const char *text, struct error *error);

/* Returns a boolean or a number that has been normalised. */
double value_number(const struct key *key, const char *text);

/* Returns what a key takes, for help: "size, 64KiB to 256MiB". */
char *value_describe(const struct key *key);

#endif
