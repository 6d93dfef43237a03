/* The time that the plugin, or `jobprof run`, waits for a profile, and what fits into it. */
#ifndef LAUNCH_DEADLINE_H
#define LAUNCH_DEADLINE_H

#include "merge/step.h"

/* Counts from now. Without it, or with 0, there is all the time in the world. */
void deadline_set(double seconds);

/* The means of a merge at the end of a step or a job: one process, as the cores are the job's or
 * other jobs'. It puts off a step that would take too long, and tells the user who will merge it.
 * `folder` is the profile's, and must last. */
struct merge_means deadline_means(const char *folder);

#endif
