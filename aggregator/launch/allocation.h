/* Finds what a step may use on this node, from Slurm where it says, and else from the system. */
#ifndef LAUNCH_ALLOCATION_H
#define LAUNCH_ALLOCATION_H

#include "model/rows.h"

/* Takes what Slurm gave; 0 or "" is not known. `cores` is a list such as "0-3". */
struct allocation allocation_find(int64_t cpus, const char *cores, int64_t memory_mib);

/* For a command that runs in a job's script or task, by that one's variables. */
struct allocation allocation_of_enclosing_job(void);

/* The lowest limit on the cgroups in the file `membership` and above them, or 0. `mounts` is the
 * folder of the hierarchies. */
int64_t cgroup_memory_limit(const char *membership, const char *mounts);

#endif
