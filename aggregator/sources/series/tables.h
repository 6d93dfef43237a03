/* What a rank used over time, as seen from outside it. */
#ifndef SOURCES_SERIES_TABLES_H
#define SOURCES_SERIES_TABLES_H

#include "model/profile.h"

enum {
    MOST_SERIES_BINS = 64
};

enum metric {
    /* Amounts, which add up over time. */
    METRIC_CPU,
    METRIC_READ,
    METRIC_WRITTEN,
    METRIC_VOLUNTARY_SWITCHES,
    METRIC_INVOLUNTARY_SWITCHES,
    METRIC_MAJOR_FAULTS,
    METRIC_ENERGY, /* the node's, which only its first rank has */
    /* Levels: the highest in a bin. */
    METRIC_RESIDENT,
    METRIC_VIRTUAL,
    METRIC_GPU_MEMORY,
    /* Levels: the mean over a bin. */
    METRIC_GPU_USE,
    METRIC_FREQUENCY,
    METRIC_COUNT,
    FIRST_PEAK_METRIC = METRIC_RESIDENT,
    FIRST_MEAN_METRIC = METRIC_GPU_USE,
};

/* One bin. Times count from the rank's start, and what could not be read is NaN. */
struct series_row {
    int64_t rank;
    double from_s, to_s;
    double values[METRIC_COUNT];
};

extern const struct schema series_schema;

/* How a metric is shown: an amount for each second, or a level. */
struct metric_label {
    const char *key, *title, *unit;
};

extern const struct metric_label metric_labels[METRIC_COUNT];

static inline double series_shown_value(const struct series_row *row, enum metric metric)
{
    return row->values[metric] / (metric < FIRST_PEAK_METRIC ? row->to_s - row->from_s : 1);
}

/* Widens a bin to take in the one after it. */
void series_join(struct series_row *bin, const struct series_row *next);

/* Returns the bytes a second by which one rank's resident memory grows steadily, or 0. */
double series_memory_growth(const struct table *series);

DECLARE_SOURCE(series);

static inline struct table *series_table(const struct profile *profile)
{
    return source_tables(profile, &series_source);
}

#endif
