/* What every back end links: its connection to the library, and the thread that drains it. */
#ifndef GPU_DRAIN_H
#define GPU_DRAIN_H

#include "gpu/host.h"

/* Returns NULL if the library is not preloaded, is of another release, or records no GPU work. */
const struct gpu_host *gpu_connect(void);

/* Starts a thread that calls `flush`, which may be NULL, about once a second and then settles. It
 * takes no signals, and ends if the main thread does. Call it once. */
void drain_start(const struct gpu_host *host, void (*flush)(void));

/* For the process's exit: no flush begins after this. Has the thread do `work`, which may be NULL,
 * since `exit` may have been called by a signal handler that interrupted the holder of any lock.
 * Returns false if that takes three seconds, or in the child of a fork; the runtime is then best
 * left alone. */
bool drain_stop(void (*work)(void));

#endif
