/* The tool that rocprofiler-sdk runs: records kernels, copies and HIP calls through the host. */
#ifndef GPU_ROCM_TOOL_H
#define GPU_ROCM_TOOL_H

#include "gpu/host.h"
#include "gpu/rocm/sdk.h"

/* Returns what the SDK needs to start and finish the tool. `sdk` must be loaded. */
rocprofiler_tool_configure_result_t *tool_describe(const struct gpu_host *connected);

/* Returns NULL once the tool is recording, and otherwise why it is not. */
const char *tool_trouble(void);

/* For the process's exit: stops tracing, books what finishes within a second, and returns whether
 * that was all the work that the SDK would wait for. */
bool tool_wind_down(void);

#endif
