/* Operations that are enqueued and not yet booked.
 *
 * Their events are polled: after calls that wait, now and then while enqueuing, once a second and
 * at exit. Event callbacks would make some runtimes flush, and others run them too late. */
#ifndef GPU_OPENCL_PENDING_H
#define GPU_OPENCL_PENDING_H

#include "gpu/opencl/devices.h"

struct pending {
    struct pending *later;
    cl_event event; /* a reference of our own */
    struct cl_device *device;
    struct gpu_operation operation; /* all but its times */
    int64_t called_ns, returned_ns; /* of the call that enqueued it */
};

/* Those of one queue, oldest first. It starts as zeros, and must never be freed. */
struct pending_list {
    struct pending *first, *last;
    struct pending_list *next_active;
    bool is_active;
    unsigned added;
};

/* Starts the drain thread and registers for exit, once. The runtime has started by then, so it is
 * still there when that handler runs. */
void pending_start(void);

/* Copies `pending`, and takes over its event. */
void pending_add(struct pending_list *list, const struct pending *pending, bool may_poll);

/* Books what has finished at the front of each list. */
void pending_collect(void);

#endif
