/* The tool that rocprofiler-sdk runs: records kernels, copies and HIP calls through the host. */
#ifndef GPU_ROCM_TOOL_H
#define GPU_ROCM_TOOL_H

#include "gpu/host.h"
#include "gpu/rocm/sdk.h"

/* Returns what the SDK needs to start and finish the tool. `sdk` must be loaded. */
rocprofiler_tool_configure_result_t *tool_describe(const struct gpu_host *connected);

/* Returns NULL once the tool is recording, and otherwise why it is not. */
const char *tool_trouble(void);

#endif
