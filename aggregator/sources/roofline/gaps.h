/* What a profile can lack of a roofline. */
#ifndef SOURCES_ROOFLINE_GAPS_H
#define SOURCES_ROOFLINE_GAPS_H

#include "sources/roofline/tables.h"

/* Places in roofline_gaps. Those that journals count come after these. */
enum {
    GAP_FLOPS_NO_MODULE,
    GAP_FLOPS_NOT_LOADED,
    GAP_FLOPS_NO_CODE_MEMORY,
    GAP_FLOPS_SHADOW_STACK,
    GAP_FLOPS_TABLE_FULL,
    GAP_FLOPS_UNSEALED,
    GAP_ROOFS_UNMEASURED,
};

#endif
