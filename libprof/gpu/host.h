/* What the preloaded library offers a GPU back end. Back ends are modules that a GPU runtime loads,
 * and this is all that they know of the library.
 *
 * Every function is safe from any thread, leaves errno alone, and calls no code but libc's. All do
 * nothing in the child of a fork. */
#ifndef GPU_HOST_H
#define GPU_HOST_H

#include "gpu/records.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    GPU_HOST_VERSION = 1
};

/* The region that launched an operation, and which launch that was. 0 means that nobody knows:
 * such an operation is booked outside all regions. One origin may serve many operations. */
typedef uint64_t gpu_origin;

/* 0 if there was no room; an operation with such a handle is counted as dropped. */
typedef uint32_t gpu_device, gpu_name;

/* The names of copies, alike for every back end. A memset is named GPU_MEMSET_NAME. */
#define GPU_HOST_TO_DEVICE "host to device"
#define GPU_DEVICE_TO_HOST "device to host"
#define GPU_DEVICE_TO_DEVICE "device to device"
#define GPU_PEER_TO_PEER "peer to peer"
#define GPU_HOST_TO_HOST "host to host"
#define GPU_OTHER_COPY "other copy"
#define GPU_MEMSET_NAME "memset"

struct gpu_device_facts {
    const char *backend; /* "cuda", "rocm" or "opencl" */
    int32_t index;       /* as this process numbers it */
    const char *id;      /* the same in every process of the node, such as a UUID */
    const char *model;
};

struct gpu_operation {
    gpu_origin origin;
    gpu_name name;
    gpu_device device;
    uint64_t stream;
    int64_t begin_ns, end_ns; /* on CLOCK_MONOTONIC; 0 and 0 if it was not timed */
    uint64_t bytes;
};

struct gpu_host {
    /* Both copy their text, and give the same handle for the same text. Name every device that the
     * process can see, used or not. Kernels' names stay mangled. */
    gpu_device (*device)(const struct gpu_device_facts *facts);
    gpu_name (*name)(enum journal_gpu_kind kind, const char *text);

    /* Time a call into the runtime, on the calling thread. The text of `name` must never change.
     * A call that `blocks` waits for the device. Give call_end what call_begin returned: that is 0
     * for a call that is not recorded, such as one inside another or inside MPI. */
    uint32_t (*call_begin)(const char *name, bool blocks);
    void (*call_end)(uint32_t call);

    /* On the launching thread, within the launching call. */
    gpu_origin (*launch)(void);

    /* Books a finished operation. They may come in any order. */
    void (*record)(const struct gpu_operation *operation);

    /* Changes the count of one of the GAP_GPU_ gaps; the first `example` is kept, and may be NULL.
     * Count GAP_GPU_UNFINISHED up at each launch and down once its outcome is known, so that it is
     * right whenever the process is killed. */
    void (*count_gap)(enum journal_gap gap, int64_t change, const char *example);

    /* Brings the devices' busy time up to date. gpu/drain.h calls it. */
    void (*settle)(void);

    /* Names a function that books what has finished, and waits for that. gpu/drain.h calls it. */
    void (*offer_catch_up)(void (*catch_up)(void));

    /* Calls `start`, unless the program has begun to use CUPTI itself, and returns whether it did.
     * If the program begins later, its thread first calls `give_way`. */
    bool (*borrow_cupti)(void (*start)(void), void (*give_way)(void));
};

/* Defined by the preloaded library, if there is one: a module declares it weak. Returns NULL if
 * this process does not record GPU work, and the module must then leave its runtime alone. */
const struct gpu_host *jobprof_connect_gpu(int version);

#endif
