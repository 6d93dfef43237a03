/* What Caliper's io options add to a profile: each region's own bytes, and their rates. */
#ifndef EXPORT_FILE_METRICS_H
#define EXPORT_FILE_METRICS_H

#include "model/profile.h"
#include "util/error.h"

enum file_metric {
    BYTES_READ,
    BYTES_WRITTEN,
    READ_MBIT_PER_S, /* over the time in those calls */
    WRITE_MBIT_PER_S,
    FILE_METRIC_COUNT
};

/* As Caliper calls them. */
extern const struct file_metric_name {
    const char *attribute, *alias;
} file_metric_names[FILE_METRIC_COUNT];

struct file_metrics {
    double of[FILE_METRIC_COUNT];
};

/* Fills an item for each of the tree's rows, and a last one for what lies outside all regions. */
int file_metrics_of_rank(const struct profile *step, int64_t rank, struct file_metrics *metrics,
                         struct error *error);

#endif
