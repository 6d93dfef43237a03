/* The use and memory of NVIDIA's GPUs, through NVML, which is loaded only if the node has it. */
#ifndef LIVE_GPU_METER_H
#define LIVE_GPU_METER_H

#include "live/process_tree.h"

struct gpu_meter;

/* `library` may be NULL. Returns NULL if there is no GPU to read. It lasts as long as the process.
 */
struct gpu_meter *gpu_meter_open(const char *library);

void gpu_meter_read(struct gpu_meter *meter);

/* From that reading: the memory of a tree's processes, and the use of the GPUs that they have a
 * context on, by anybody. Both are NaN if they have none. */
void gpu_meter_share(const struct gpu_meter *meter, const struct process_tree *tree,
                     double values[METRIC_COUNT]);

#endif
