/* Resource series in the reports: each rank's bins, and their spread over the ranks. */
#include "sources/series/summary.h"
#include "sources/series/tables.h"
#include "view/source.h"

#include <stdlib.h>

enum {
    LEAST_PAGE_BYTES = 128 << 10 /* of a step, for these charts to be among them */
};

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

/* null for a step that has no series. */
static json_t *spread_json(struct sheet *sheet)
{
    struct series_spread *spread = xcalloc(1, sizeof *spread);
    json_t *series = json_null();
    if (series_spread_create(sheet->a->step, spread, &sheet->error) < 0) {
        sheet->is_damaged = true;
    } else if (spread->bin_count) {
        json_t *metrics = json_object();
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            if (spread->has[metric])
                json_put(metrics, metric_labels[metric].key, metric_json(spread, metric));
        series = json_pack("{s:o,s:o}", "bin_s", json_of_real(spread->bin_s), "metrics", metrics);
    }
    free(spread);
    return series;
}

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    json_stream_put(stream, "series", spread_json(sheet));
}

/* Only once, as it reads every rank's rows and does not shrink with the limits. */
static void put_in_page(json_t *details, struct sheet *sheet)
{
    if (sheet->limits->bytes >= LEAST_PAGE_BYTES && !json_object_get(details, "series"))
        json_put(details, "series", spread_json(sheet));
}

/* The stored columns, which are reals after the rank. */
static void bin_columns(struct listing *out, const void *item)
{
    SHOW_NUMBER(out, "rank", row_rank(item));
    for (size_t i = 1; i < series_schema.column_count; i++) {
        const struct column *column = &series_schema.columns[i];
        SHOW_REAL(out, column->name, *(const double *)row_field(item, column),
                  .unit = column->unit);
    }
}

static const struct view bins = {"series", bin_columns, series_table, .only = IN_TABLE};

const struct source_views series_views = {VIEWS(&bins), .json = stream_json, .page = put_in_page};
