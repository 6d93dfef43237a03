/* The warning that ranks crowd onto one GPU while another idles. */
#ifndef SOURCES_GPU_SHARING_H
#define SOURCES_GPU_SHARING_H

#include "sources/gpu/devices.h"

/* Returns one sentence for the whole step, to be freed, or NULL if no node has that fault. */
char *gpu_sharing_warning(const struct gpu_devices *devices);

/* For struct source_analysis: returns the struct gpu_devices, and adds that warning. */
void *gpu_summarise_ranks(const struct profile *step, struct gaps *gaps);

#endif
