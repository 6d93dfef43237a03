/* What all parts of the CUDA back end share. */
#ifndef CUDA_MODULE_H
#define CUDA_MODULE_H

#include "gpu/host.h"

/* Set before CUPTI is loaded. */
extern const struct gpu_host *host;

/* False until CUPTI is set up, after it has failed, and in the child of a fork, where a lock may
 * be held by a thread that is gone. Every way into the module asks this first. */
bool module_is_recording(void);

/* Stops recording for good, and gives the report the cause. */
__attribute__((format(printf, 1, 2))) void module_step_aside(const char *format, ...);

/* Registers the first stage of the exit. Call it when a context has been made: it then runs before
 * the handlers with which the driver and the runtime shut down. */
void module_watch_exit(void);

#endif
