/* The journal's records of GPU work. */
#ifndef GPU_RECORDS_H
#define GPU_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_GPU_DEVICE = 6,
    RECORD_GPU_NAME = 7,
    RECORD_GPU_TOTALS = 8,
};

enum {
    JOURNAL_DURATION_BUCKETS = 256,
};

/* Operations add their time at once. What overlaps other operations, of any process of the step on
 * this node, is taken off again within about a second. */
struct journal_gpu_device {
    struct journal_record record;
    int32_t index;
    int32_t allotted; /* how many GPUs Slurm gave the step on this node */
    int64_t busy_ns[PHASE_COUNT], kernel_ns[PHASE_COUNT];
    char backend[16], id[96], model[96];
};

enum journal_gpu_kind {
    GPU_KERNEL,
    GPU_COPY,
    GPU_MEMSET,
    GPU_KIND_COUNT
};

/* A kernel, or a direction of copies. Its name follows. */
struct journal_gpu_name {
    struct journal_record record;
    uint32_t kind;
    uint64_t durations[JOURNAL_DURATION_BUCKETS];
};

/* Durations fall into eight buckets for each power of two, from 32 ns to 137 s. */
static inline unsigned journal_duration_bucket(int64_t ns)
{
    if (ns < 32)
        return 0;
    unsigned power = 63 - (unsigned)__builtin_clzll((uint64_t)ns);
    unsigned bucket = (power - 5) * 8 + (unsigned)(ns >> (power - 3) & 7);
    return bucket < JOURNAL_DURATION_BUCKETS ? bucket : JOURNAL_DURATION_BUCKETS - 1;
}

static inline int64_t journal_duration_from_ns(unsigned bucket)
{
    return bucket ? (int64_t)(8 + bucket % 8) << (bucket / 8 + 2) : 0;
}

/* The operations of one name that one region launched on one stream. */
struct journal_gpu_totals {
    struct journal_record record;
    uint32_t name, device;
    uint32_t region; /* a node, or 0 */
    uint32_t frame;  /* of the call path that launched them, or 0 */
    int64_t stream;  /* JOURNAL_UNKNOWN for all those that came after the first few hundred */
    uint64_t count;  /* changed last */
    int64_t ns, shortest_ns, longest_ns;
    double squares; /* the sum of squared differences from the mean, in ns */
    uint64_t bytes, least_bytes, most_bytes;
};

#endif
