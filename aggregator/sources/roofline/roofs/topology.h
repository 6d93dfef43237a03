/* What the kernel says of this node's CPUs and caches. */
#ifndef SOURCES_ROOFLINE_ROOFS_TOPOLOGY_H
#define SOURCES_ROOFLINE_ROOFS_TOPOLOGY_H

#include "sources/roofline/tables.h"
#include "util/cpu_list.h"

char *topology_cpu_model(void);

/* Adds up to `count` CPUs of `allowed` that are not in `chosen` yet, spread as the kernel spreads
 * threads: evenly, and over cores before their second threads. */
void topology_choose(const struct cpu_mask *allowed, int64_t count, struct cpu_mask *chosen);

/* How much `cpu` should go over to stay in each level, while all of `busy` do so. A level that it
 * lacks gets 0, and so does DRAM if `memory_bytes`, which all share, is above 0 and too little. */
void topology_working_sets(int cpu, const struct cpu_mask *busy, int64_t memory_bytes,
                           size_t bytes[MEMORY_ROOFS]);

#endif
