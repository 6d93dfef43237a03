/* Turns the SDK's numbers for agents, kernels and HIP functions into what the host takes. */
#ifndef GPU_ROCM_NAMES_H
#define GPU_ROCM_NAMES_H

#include "gpu/host.h"
#include "gpu/rocm/sdk.h"

struct hip_function {
    const char *name;
    bool blocks;
};

/* Call it before the others, which are then safe from any thread. */
void names_start(const struct gpu_host *connected);

/* Returns NULL for an operation that the SDK does not name. */
const struct hip_function *names_function(uint32_t operation);

/* Names every GPU to the host, once. Only for when HSA is running: on a node with no driver, SDKs
 * before 1.0 answer the question with a C++ exception. */
void names_add_devices(void);

/* Returns 0 for an agent that is not a GPU. */
gpu_device names_device(rocprofiler_agent_id_t agent);

/* Copies `symbol`, since records can arrive after their code has been unloaded. */
void names_add_kernel(uint64_t kernel, const char *symbol);
gpu_name names_kernel(uint64_t kernel);

#endif
