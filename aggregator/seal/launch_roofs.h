/* The roofs of the cores that one launch has used on this node, and each rank's part of them. */
#ifndef SEAL_LAUNCH_ROOFS_H
#define SEAL_LAUNCH_ROOFS_H

#include "roofs/roofs.h"
#include "seal/roster.h"
#include "seal/work_tables.h"

struct launch_roofs {
    struct roofs roofs;
    double cores_per_thread; /* below 1 where threads took turns */
    struct error absence;    /* why there are no rates, or "" */
};

/* `processes` has one for each of the launch's `count` entries. If `cache` lacks the roofs, they
 * are measured, unless there is an `excuse`. */
void launch_roofs_find(struct launch_roofs *launch, const struct roster_entry *entries,
                       const struct counted_process *processes, size_t count, const char *cache,
                       const char *excuse);

/* For one rank's processes: how many of them ran at once, and how many threads in all. */
double processes_at_once(const struct counted_process *processes, size_t count);
double processes_threads(const struct counted_process *processes, size_t count);

void launch_roofs_add_rank(const struct launch_roofs *launch, double threads, int64_t rank,
                           struct profile *profile);

#endif
