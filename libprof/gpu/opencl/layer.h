/* What the parts of the OpenCL layer share. None of them calls the runtime with a lock held: the
 * runtime calls the program back, and the program may then call the layer. */
#ifndef GPU_OPENCL_LAYER_H
#define GPU_OPENCL_LAYER_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "gpu/host.h"

extern const struct gpu_host *host;

/* The layer or the loader below this one. */
extern cl_icd_dispatch next;

/* Each puts its wrappers in `table`, for the functions that `next` has. */
void calls_wrap(cl_icd_dispatch *table);
void queues_wrap(cl_icd_dispatch *table);

#endif
