/* The roofs of the cores that one launch has used on this node, and each rank's part of them. */
#ifndef SOURCES_ROOFLINE_SEAL_LAUNCH_ROOFS_H
#define SOURCES_ROOFLINE_SEAL_LAUNCH_ROOFS_H

#include "seal/roster.h"
#include "sources/roofline/roofs/roofs.h"
#include "sources/roofline/seal/tables.h"

struct launch_roofs {
    struct roofs roofs;
    double cores_per_thread; /* below 1 where threads took turns */
    struct error absence;    /* why there are no rates, or "" */
};

struct roof_means {
    const char *cache;
    const char *excuse;   /* for not measuring what the cache lacks, or NULL */
    int64_t memory_bytes; /* that the job had on this node, if that is above 0 */
};

/* `processes` has one for each of the launch's `count` entries. */
void launch_roofs_find(struct launch_roofs *launch, const struct roster_entry *entries,
                       const struct counted_process *processes, size_t count,
                       const struct roof_means *means);

void launch_roofs_add_rank(const struct launch_roofs *launch, double threads, int64_t rank,
                           struct profile *profile);

#endif
