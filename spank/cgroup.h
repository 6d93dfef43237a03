/* Where our processes belong among Slurm's cgroups. Under cgroup v2 those are
 *
 *   SCOPE/system                          slurmstepds that have no job
 *   SCOPE/JOB/STEP/slurm                  the step's slurmstepd, within the job's limits
 *   SCOPE/JOB/STEP/user/task_N            a task and its children
 *   SCOPE/JOB/STEP/user/task_special      what is the user's, but no task's
 *
 * The first two functions are for slurmstepd. Each returns a folder, which the caller frees, or
 * NULL where Slurm has no such cgroups. */
#ifndef SPANK_CGROUP_H
#define SPANK_CGROUP_H

#include <stdbool.h>

/* Out of reach of the job's signals and of its limit on memory. */
char *cgroup_outside_job(void);

/* Within the step's limits, but in no task. Ask before the task plugins have run: then a folder
 * means that proctrack/cgroup is in use, and will empty and remove it. */
char *cgroup_beside_tasks(void);

/* Moves the caller there. It is safe between a fork and an exec. */
bool cgroup_join(const char *folder);

#endif
