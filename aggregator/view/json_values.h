/* The values that the JSON report is made of. Each is a new reference. */
#ifndef VIEW_JSON_VALUES_H
#define VIEW_JSON_VALUES_H

#include "analysis/analysis.h"

#include <jansson.h>

/* Any bytes at all. */
json_t *json_of_text(const char *bytes);
json_t *json_of_texts(const char *const *items, size_t length);

/* Both give null for what was not measured. */
json_t *json_of_real(double value);
json_t *json_of_count(int64_t value);

json_t *json_of_ranks(const struct rank_set *set);
json_t *json_of_stat(const struct spread *spread);

/* null if there is none. */
json_t *json_of_hang(const struct hang *hang);

/* The names down to one of the tree's rows; none for NOT_KNOWN. */
json_t *json_of_path(const struct analysis *a, int64_t row);

/* Takes over `value`. */
void json_put(json_t *object, const char *key, json_t *value);

#endif
