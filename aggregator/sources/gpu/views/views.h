/* GPU work in the reports. */
#ifndef SOURCES_GPU_VIEWS_VIEWS_H
#define SOURCES_GPU_VIEWS_VIEWS_H

#include "view/source.h"

extern const struct source_views gpu_views;

#endif
