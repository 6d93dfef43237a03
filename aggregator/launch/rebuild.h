/* What `jobprof merge` does, in one process or as the first of several. */
#ifndef LAUNCH_REBUILD_H
#define LAUNCH_REBUILD_H

#include "merge/step.h"

/* Merges every step again, writes profile.h5 and report.html, and says so: in the folder that
 * `argument` names, or in each folder of that job. Returns the exit status. */
int rebuild_profile(const char *argument, struct merge_means means);

#endif
