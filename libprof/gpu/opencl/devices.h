/* OpenCL devices: their names in the journal, and their clocks. */
#ifndef GPU_OPENCL_DEVICES_H
#define GPU_OPENCL_DEVICES_H

#include "gpu/opencl/layer.h"

struct cl_device {
    cl_device_id id;
    gpu_device handle;
    int64_t offset_ns; /* CLOCK_MONOTONIC less the device's clock; 0 until it is known */
};

/* Returns the device, or the whole one that it is a part of; NULL if there is no room. The first
 * time, it names all the devices of that platform. */
struct cl_device *devices_find(cl_device_id id);

/* Returns the offset that is nearest to the last one and lies within these bounds. Few runtimes can
 * read both clocks at once, and the clocks drift, so every operation narrows it down. */
int64_t device_offset_within(struct cl_device *device, int64_t least_ns, int64_t most_ns);

#endif
