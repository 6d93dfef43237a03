#include "view/json_values.h"

#include "model/tree.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

json_t *json_of_text(const char *bytes)
{
    char *valid = text_valid_utf8(bytes);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

json_t *json_of_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_of_count(int64_t value)
{
    return value >= 0 ? json_integer(value) : json_null();
}

void json_put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

json_t *json_of_texts(const char *const *items, size_t length)
{
    json_t *array = json_array();
    for (size_t i = 0; i < length; i++)
        json_array_append_new(array, json_of_text(items[i]));
    return array;
}

json_t *json_of_ranks(const struct rank_set *set)
{
    json_t *array = json_array();
    for (size_t i = 0; i < set->count; i++)
        json_array_append_new(array, json_integer(set->ranks[i]));
    return array;
}

json_t *json_of_path(const struct analysis *a, int64_t row)
{
    const char *names[MOST_TREE_DEPTH];
    return json_of_texts(names, tree_path(&a->step->tree, row, names));
}

json_t *json_of_stat(const struct spread *spread)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "sum", json_of_real(spread->sum), "min",
                     json_of_real(spread->min), "mean", json_of_real(spread->mean), "max",
                     json_of_real(spread->max), "max_rank", json_of_count(spread->max_rank));
}

json_t *json_of_hang(const struct hang *hang)
{
    if (!hang->kind)
        return json_null();
    return json_pack("{s:s,s:b,s:o,s:o,s:o}", "kind", hang_labels[hang->kind], "stuck",
                     hang_is_stuck(hang), "text", json_of_text(hang->text), "waiting_ranks",
                     json_of_ranks(&hang->waiting), "awaited_ranks", json_of_ranks(&hang->awaited));
}
