/* A node's roofs for some of its CPUs: measuring them, and remembering them for later jobs. */
#ifndef SOURCES_ROOFLINE_ROOFS_ROOFS_H
#define SOURCES_ROOFLINE_ROOFS_ROOFS_H

#include "sources/roofline/tables.h"
#include "util/cpu_list.h"
#include "util/error.h"

#define MOST_MEASURING_S 4.5

struct roofs {
    char cpu[160], instructions[16];
    int64_t cores;
    double rates[ROOF_COUNT]; /* of all the cores together; 0 for one that the CPU lacks */
};

/* Describes this node, with no rates yet. `instructions` names a set of kernels, or is NULL for the
 * widest. */
int roofs_init(struct roofs *roofs, int64_t cores, const char *instructions, struct error *error);

/* Keeps every one of `cpus` busy for about two seconds, and at most MOST_MEASURING_S. It stays
 * within `memory_bytes`, if that is above 0, even if that leaves DRAM unmeasured. */
int roofs_measure(struct roofs *roofs, const struct cpu_mask *cpus, int64_t memory_bytes,
                  struct error *error);

/* `folder` may begin with ~/. The first returns whether it has the rates for those roofs. */
bool roofs_recall(struct roofs *roofs, const char *folder);
int roofs_remember(const struct roofs *roofs, const char *folder, struct error *error);

#endif
