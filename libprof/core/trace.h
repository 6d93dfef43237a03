/* The `trace` feature: every visit and GPU operation, in bounded buffers. */
#ifndef CORE_TRACE_H
#define CORE_TRACE_H

#include "core/process.h"

static inline void trace_launch(uint64_t flow)
{
    (void)flow;
}
static inline void trace_gpu(uint32_t totals, uint64_t flow, int64_t begin_ns, int64_t end_ns)
{
    (void)totals;
    (void)flow;
    (void)begin_ns;
    (void)end_ns;
}

#endif
