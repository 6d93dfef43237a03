/* The tables of GPU work. docs/file-format.md says what each column means. */
#ifndef SOURCES_GPU_TABLES_H
#define SOURCES_GPU_TABLES_H

#include "model/moments.h"
#include "model/profile.h"

/* The operations of a kernel or a direction, in all regions, that took from `from_ns` to less than
 * an eighth of a power of two more. `node` is any one of the tree's rows with its kind and name. */
struct duration_row {
    int64_t node, from_ns, operations;
};

/* The operations of one of the tree's rows on one stream. In a step, over all ranks. */
struct stream_row {
    int64_t node;
    const char *backend;
    int64_t device, stream; /* as each rank numbers them; NOT_KNOWN: the streams past the limit */
    int64_t calls, bytes, least_bytes, most_bytes;
    double time_s, shortest_s, longest_s, stddev_s;
    struct moments moments; /* not stored */
};

/* A GPU that a rank could see. Time during which several operations ran is booked once, to one of
 * their ranks, so a device's busy time is the sum over the rows with its node and `id`. */
struct device_row {
    int64_t rank;
    const char *backend;
    int64_t device;
    const char *id, *model;
    int64_t allotted; /* how many GPUs Slurm gave the step on this node */
    int64_t operations;
    double busy_s, kernel_s;               /* over the whole run */
    double window_busy_s, window_kernel_s; /* of what was launched within the rank's window */
};

extern const struct schema duration_schema, stream_schema, device_schema;

/* Whether rows that begin with a node are those of kernels, copies or memsets. */
bool rows_are_of_operations(const struct profile *profile, const struct table *rows);

/* Adds the figures of `more` to those of `row`, which may be all zeros. The standard deviation is
 * that of a sample, as the vendors' tools give it, and 0 for one operation. */
void stream_add(struct stream_row *row, const struct stream_row *more);

/* Sorts by node, back end, device and stream, and adds up rows that are alike in those. */
void streams_fold(struct table *streams);

DECLARE_SOURCE(gpu);

enum {
    STREAMS_TABLE,
    DURATIONS_TABLE,
    DEVICES_TABLE,
    GPU_DIGEST_TABLE,
    BUSY_DEVICES_TABLE
};

static inline struct table *streams_table(const struct profile *profile)
{
    return source_tables(profile, &gpu_source) + STREAMS_TABLE;
}

static inline struct table *durations_table(const struct profile *profile)
{
    return source_tables(profile, &gpu_source) + DURATIONS_TABLE;
}

static inline struct table *devices_table(const struct profile *profile)
{
    return source_tables(profile, &gpu_source) + DEVICES_TABLE;
}

#endif
