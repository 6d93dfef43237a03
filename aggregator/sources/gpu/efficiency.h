/* The GPU efficiencies of a step, as TALP defines them, over the window of the POP ones. */
#ifndef SOURCES_GPU_EFFICIENCY_H
#define SOURCES_GPU_EFFICIENCY_H

#include "sources/gpu/devices.h"

/* The host's figures need `has_calls`: that some call into a runtime was seen. */
struct gpu_efficiency gpu_efficiency_of(const struct table *ranks,
                                        const struct gpu_devices *devices, bool has_calls);

#endif
