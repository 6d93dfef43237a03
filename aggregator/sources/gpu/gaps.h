/* What a profile can lack of GPU work. */
#ifndef SOURCES_GPU_GAPS_H
#define SOURCES_GPU_GAPS_H

#include "sources/gpu/tables.h"

/* Places in gpu_gaps. Those that journals count come after these. */
enum {
    GAP_GPU_SHARED,
};

#endif
