/* The devices that the process can see. These are the only calls that the module makes to CUDA. */
#ifndef CUDA_DEVICES_H
#define CUDA_DEVICES_H

#include "gpu/host.h"

/* Looks up the driver's functions, and calls none. */
void devices_find_driver(void);

/* The driver has finished starting, so it can be asked. If it refuses, as it may while cuInit has
 * yet to return, the next call of this allows another try. */
void devices_allow_naming(void);

/* Names them all, once that is allowed. The thread must not be inside the driver, and must ignore
 * the callbacks that this causes. */
void devices_name(void);

/* Makes no CUDA call. A device that has not been named gets an id that no other process shares. */
gpu_device devices_find(uint32_t ordinal);

#endif
