#include "sources/series/summary.h"

#include "model/rank_tables.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The watcher samples no more often, so a finer grid would show nothing more. */
#define LEAST_BIN_S 0.5

struct gathering {
    struct series_spread *spread;
    int64_t rank;
    /* Of the rank in hand: each value times how long it held, and that time. */
    double sums[METRIC_COUNT][MOST_SERIES_BINS], spans_s[METRIC_COUNT][MOST_SERIES_BINS];
    double ranks[METRIC_COUNT][MOST_SERIES_BINS];
};

static void finish_rank(struct gathering *g)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        for (size_t bin = 0; bin < g->spread->bin_count; bin++) {
            double value = g->sums[metric][bin] / g->spans_s[metric][bin];
            struct level_spread *level = &g->spread->bins[metric][bin];
            if (!isfinite(value))
                continue;
            if (!g->ranks[metric][bin]++)
                *level = (struct level_spread){value, 0, value, g->rank};
            level->max_rank = value > level->max ? g->rank : level->max_rank;
            level->min = fmin(level->min, value);
            level->max = fmax(level->max, value);
            level->mean += (value - level->mean) / g->ranks[metric][bin];
            g->spread->has[metric] = true;
        }
    }
    memset(g->sums, 0, sizeof g->sums);
    memset(g->spans_s, 0, sizeof g->spans_s);
}

static void add_rows(const struct table *rows, void *context)
{
    struct gathering *g = context;
    double bin_s = g->spread->bin_s;
    FOR_EACH_ROW (const struct series_row, row, rows) {
        if (row->rank != g->rank)
            finish_rank(g);
        g->rank = row->rank;
        for (size_t bin = (size_t)fmin(fmax(row->from_s / bin_s, 0), MOST_SERIES_BINS);
             bin < g->spread->bin_count && (double)bin * bin_s < row->to_s; bin++) {
            double overlap_s =
                fmin(row->to_s, (double)(bin + 1) * bin_s) - fmax(row->from_s, (double)bin * bin_s);
            for (int metric = 0; metric < METRIC_COUNT; metric++) {
                double value = series_shown_value(row, metric);
                g->sums[metric][bin] += isfinite(value) ? value * overlap_s : 0;
                g->spans_s[metric][bin] += isfinite(value) ? overlap_s : 0;
            }
        }
    }
}

int series_spread_create(const struct profile *step, struct series_spread *spread,
                         struct error *error)
{
    double elapsed_s = step_digest(step)->elapsed_s;
    *spread = (struct series_spread){0};
    if ((!series_table(step)->count && !series_table(step)->rows_in_file) ||
        !(elapsed_s > 0 && elapsed_s < 1e12))
        return 0;
    spread->bin_count = (size_t)fmin(ceil(elapsed_s / LEAST_BIN_S), MOST_SERIES_BINS);
    spread->bin_s = elapsed_s / (double)spread->bin_count;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        for (size_t bin = 0; bin < spread->bin_count; bin++)
            spread->bins[metric][bin] = (struct level_spread){NAN, NAN, NAN, NOT_KNOWN};
    struct gathering *g = xcalloc(1, sizeof *g);
    g->spread = spread;
    int result = step_scan(step, series_table(step), 0, INT64_MAX, add_rows, g, error);
    finish_rank(g);
    free(g);
    return result;
}
