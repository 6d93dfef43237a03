/* What a step ran and what it took up, on each node and as a site accounts for it. */
#ifndef ANALYSIS_USAGE_H
#define ANALYSIS_USAGE_H

#include "model/profile.h"

struct node_usage {
    const char *name;
    const struct rank_row *const *ranks; /* by the CPUs that they were bound to, and then by rank */
    size_t count;
    struct allocation allocation;
};

struct node_usages {
    struct node_usage *all; /* by name */
    size_t count;
    const struct rank_row **ranks; /* what the nodes point into */
};

/* The result points into `ranks`. */
void node_usages_create(const struct table *ranks, struct node_usages *nodes);
void node_usages_destroy(struct node_usages *nodes);

/* How many CPUs the node's ranks could run on between them; 0 if that is not known of all. */
int64_t node_bound_cpus(const struct node_usage *node);

/* Returns the name of the step's program, or of the script that it interpreted. Free it. */
char *usage_executable(const struct profile *step);

/* The cores that were allocated to the step; where that is not known, one for each rank. */
int64_t usage_cores(const struct profile *step, const struct node_usages *nodes);

#endif
