/* What is still known of a step's GPU work once ranks or regions are left out. */
#ifndef SOURCES_GPU_FILTER_H
#define SOURCES_GPU_FILTER_H

#include "model/profile.h"
#include "util/error.h"

/* Gives `step` its ranks' rows of `gpu_devices`, and sets `selection.shares_devices`. On a node
 * with other ranks, a device that only those used must not look idle, so none is called so. */
int narrow_devices(struct profile *step, struct profile *whole, struct error *error);

/* Gives `step` the streams of the rows that have a place in `new_rows`, and the durations of the
 * operations that ran nowhere else. */
void narrow_operations(struct profile *step, const struct profile *whole, const int64_t *new_rows);

#endif
