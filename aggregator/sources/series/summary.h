/* A step's resource series on one grid of times, with each metric's spread over ranks. */
#ifndef SOURCES_SERIES_SUMMARY_H
#define SOURCES_SERIES_SUMMARY_H

#include "analysis/source.h"
#include "sources/series/tables.h"
#include "util/error.h"

/* Of the ranks that had a value then, as series_shown_value gives it. NaN if none did. */
struct level_spread {
    double min, mean, max;
    int64_t max_rank;
};

struct series_spread {
    size_t bin_count; /* 0 for a step with no series */
    double bin_s;     /* times count from each rank's start */
    bool has[METRIC_COUNT];
    struct level_spread bins[METRIC_COUNT][MOST_SERIES_BINS];
};

/* Fails if the step's file is damaged. */
int series_spread_create(const struct profile *step, struct series_spread *spread,
                         struct error *error);

extern const struct rule series_rules[]; /* in findings.c */

#endif
