/* After a step's tasks have ended: sealing, merging, and the summary on stderr. Trouble is told to
 * the user and goes no further, since the job's own outcome must stand. */
#ifndef LAUNCH_FINISH_H
#define LAUNCH_FINISH_H

#include "util/files.h"

/* Records how the tasks ended, unless `exits` is NULL, and seals the spool. Adds the folders of its
 * steps to `sealed`. Returns whether it could. */
bool finish_node(const char *spool, const char *exits, struct names *sealed);

/* Merges one step of the profile in `folder`, and prints its summary. */
void finish_step(const char *folder, const char *step_folder);

/* Writes profile.h5. Prints a summary for the steps whose folders are in `own`, and for those of
 * this job that were not merged before; other jobs may share the folder. */
void finish_job(const char *folder, const char *job_id, const struct names *own);

#endif
