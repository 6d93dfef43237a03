/* What the preloaded library offers the NVTX, Kokkos and ITT modules; that is all they know of it.
 * annotations/ranges.h has the contracts. */
#ifndef ANNOTATIONS_RANGE_HOST_H
#define ANNOTATIONS_RANGE_HOST_H

#include <stdbool.h>
#include <stdint.h>

enum {
    RANGE_HOST_VERSION = 2
};

struct range_host {
    /* Returns a lasting copy, the same for the same text, or NULL if there is no room. */
    const char *(*intern)(const char *text);

    int (*push)(const char *domain, const char *name);
    int (*pop)(const char *domain);
    uint64_t (*start)(const char *domain, const char *name);
    void (*end)(uint64_t id);
    void (*mark)(const char *domain, const char *name);
    int (*push_symbol)(const char *domain, const char *name);
    void (*set_paused)(bool paused);
};

/* Defined by the preloaded library, if there is one: the module declares it weak. Fills in `host`,
 * or returns -1 if this process records no regions. */
int jobprof_connect_ranges(int version, struct range_host *host);

#endif
