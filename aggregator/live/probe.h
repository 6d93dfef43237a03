/* Looks at the running steps of one job, or of one profile's folder, on this node. */
#ifndef LIVE_PROBE_H
#define LIVE_PROBE_H

#include "live/recent_split.h"
#include "top/glance.h"

struct probe_request {
    const char *spool_parent;
    struct names job_ids; /* a heterogeneous job has several */
    const char *folder;   /* in their place: an absolute path */
    const char *node;     /* only spools of the node with this name, or with NULL of any */
    bool writes_checkpoints;
    struct split_memory memory; /* of the answers so far */
};

/* Fills an empty `glance`. With `writes_checkpoints`, it adds only folders. The first look at ranks
 * that have run for long takes LEAST_RECENT_S. */
void probe_node(struct probe_request *request, struct glance *glance);

#endif
