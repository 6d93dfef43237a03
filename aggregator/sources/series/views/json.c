#include "sources/series/views/json.h"

#include "view/json_values.h"

#include <stdlib.h>

static json_t *metric_json(const struct series_spread *spread, enum metric metric)
{
    json_t *min = json_array(), *mean = json_array(), *max = json_array(), *max_rank = json_array();
    for (const struct level_spread *at = spread->bins[metric];
         at < spread->bins[metric] + spread->bin_count; at++) {
        json_array_append_new(min, json_of_real(at->min));
        json_array_append_new(mean, json_of_real(at->mean));
        json_array_append_new(max, json_of_real(at->max));
        json_array_append_new(max_rank, json_of_count(at->max_rank));
    }
    return json_pack("{s:s,s:s,s:o,s:o,s:o,s:o}", "title", metric_labels[metric].title, "unit",
                     metric_labels[metric].unit, "min", min, "mean", mean, "max", max, "max_rank",
                     max_rank);
}

json_t *json_of_series(const struct profile *step, struct error *error)
{
    struct series_spread *spread = xcalloc(1, sizeof *spread);
    json_t *series = series_spread_create(step, spread, error) < 0 ? NULL : json_null();
    if (series && spread->bin_count) {
        json_t *metrics = json_object();
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            if (spread->has[metric])
                json_put(metrics, metric_labels[metric].key, metric_json(spread, metric));
        series = json_pack("{s:o,s:o}", "bin_s", json_of_real(spread->bin_s), "metrics", metrics);
    }
    free(spread);
    return series;
}
