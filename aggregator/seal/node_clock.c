#include "seal/node_clock.h"

#include "util/text.h"

#include <math.h>

uint64_t sealed_clock(const struct sealed_process *process)
{
    return text_hash(process->rank->input->manifest->node);
}

int64_t sealed_unix_ns(const struct sealed_process *process, int64_t ticks)
{
    const struct journal_header *header = process->journal->header;
    const struct manifest *manifest = process->rank->input->manifest;
    double since_ns =
        (double)header->start_monotonic_ns - (double)manifest->start_monotonic_ns +
        ((double)ticks - (double)header->start_ticks) / process->journal->ticks_per_s * 1e9;
    return (manifest->start_unix_ns & (INT64_MAX >> 1)) +
           (int64_t)fmax(fmin(since_ns, 0x1p60), -0x1p60);
}
