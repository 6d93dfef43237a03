/* What is still known of a step's GPU work once ranks or regions are left out. */
#ifndef SOURCES_GPU_FILTER_H
#define SOURCES_GPU_FILTER_H

#include "model/merging.h"

extern const struct source_merging gpu_merging;

#endif
