/* The GPU fields of the JSON report. */
#ifndef REPORT_JSON_GPU_H
#define REPORT_JSON_GPU_H

#include "report/json_values.h"

json_t *json_of_gpu_call(const struct merged_row *row);

void json_put_gpu_of_step(json_t *step, const struct analysis *a, const struct gpu_devices *seen);
void json_put_gpu_of_region(json_t *region, const struct analysis *a, int64_t row);

/* `ranks` has an object for each row of the step's table of ranks. */
void json_put_gpu_of_ranks(json_t *ranks, const struct analysis *a);

#endif
