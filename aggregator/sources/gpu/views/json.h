/* The GPU fields of the JSON report. */
#ifndef SOURCES_GPU_VIEWS_JSON_H
#define SOURCES_GPU_VIEWS_JSON_H

#include "sources/gpu/devices.h"
#include "view/json_stream.h"
#include "view/json_values.h"

json_t *json_of_gpu_call(const struct merged_row *row);

/* With at most `most` rows in each table. */
void json_stream_gpu_of_step(struct json_stream *stream, const struct analysis *a,
                             const struct gpu_devices *seen, size_t most);
void json_put_gpu_of_region(json_t *region, const struct analysis *a, int64_t row);

/* Ranks come in order. `*next_device` starts at 0, and keeps the place in `gpu_devices`. */
void json_put_gpu_of_rank(json_t *rank, const struct analysis *a, const struct rank_row *row,
                          size_t *next_device);

#endif
