/* Command queues. The layer turns their profiling on, and hides that from the program. */
#ifndef GPU_OPENCL_QUEUES_H
#define GPU_OPENCL_QUEUES_H

#include "gpu/opencl/pending.h"

enum {
    MOST_QUEUE_PROPERTIES = 17
};

/* It is never freed: a later queue at the same address takes it over. */
struct queue {
    struct queue *older;
    struct cl_device *device; /* NULL if its operations cannot be timed */
    uint64_t stream;          /* queues are numbered from 0, in the order that they were made */
    bool is_forced;           /* the program did not ask for profiling */
    size_t property_count;
    cl_queue_properties properties[MOST_QUEUE_PROPERTIES]; /* as the program gave them */
    struct pending_list pending;
};

/* Returns NULL for a queue that was not made through the layer. */
struct queue *queues_find(cl_command_queue handle);

#endif
