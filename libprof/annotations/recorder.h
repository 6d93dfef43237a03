/* How libjobprof.so reaches the preloaded library. The two may be of different releases, so
 * members are only ever appended, and `size` tells how many there are. */
#ifndef ANNOTATIONS_RECORDER_H
#define ANNOTATIONS_RECORDER_H

#include "jobprof.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jobprof_recorder {
    size_t size;
    void (*begin)(const char *name);
    void (*end)(const char *name);
    jobprof_handle (*handle_for)(const char *name);
    void (*begin_handle)(jobprof_handle handle);
    void (*end_handle)(jobprof_handle handle);
    void (*set)(const char *key, const char *value);
    void (*set_paused)(bool paused);

    void (*iteration_begin)(const char *loop, long long index);
    void (*iteration_end)(const char *loop);
    void (*loop_end)(const char *loop);

    /* As begin_handle, for a visit that goes on after a break, and so is not counted again. */
    void (*resume_handle)(jobprof_handle handle);
    /* The name of the thread's innermost open region, which lasts; or NULL. */
    const char *(*current_region)(void);
    /* annotations/ranges.h has the contracts. */
    int (*range_push)(const char *domain, const char *name);
    int (*range_pop)(const char *domain);
    uint64_t (*range_start)(const char *domain, const char *name);
    void (*range_end)(uint64_t id);
};

/* Defined by the preloaded library. Fills in the members for what this process records, and leaves
 * the others as they are. */
void jobprof_connect_recorder(struct jobprof_recorder *recorder);

/* Defined by libjobprof.so, for jobprof's other bindings. A member is NULL while the process does
 * not record what it is for, and may be set later on. */
const struct jobprof_recorder *jobprof_private_recorder(void);

#endif
