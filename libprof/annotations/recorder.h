/* How libjobprof.so reaches the preloaded library. The two may be of different releases, so
 * members are only ever appended, and `size` tells how many there are. */
#ifndef ANNOTATIONS_RECORDER_H
#define ANNOTATIONS_RECORDER_H

#include "jobprof.h"

#include <stdbool.h>
#include <stddef.h>

struct jobprof_recorder {
    size_t size;
    void (*begin)(const char *name);
    void (*end)(const char *name);
    jobprof_handle (*handle_for)(const char *name);
    void (*begin_handle)(jobprof_handle handle);
    void (*end_handle)(jobprof_handle handle);
    void (*set)(const char *key, const char *value);
    void (*set_paused)(bool paused);
};

/* Defined by the preloaded library. Fills in the members for what this process records, and leaves
 * the others as they are. */
void jobprof_connect_recorder(struct jobprof_recorder *recorder);

#endif
