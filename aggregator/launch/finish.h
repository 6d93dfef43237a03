/* After a step's tasks have ended: sealing, merging, the summary on stderr, the index of jobs, and
 * removing the files that the settings do not keep. Trouble is told and goes no further, since the
 * job's own outcome must stand. */
#ifndef LAUNCH_FINISH_H
#define LAUNCH_FINISH_H

#include "util/files.h"

/* Records how the tasks ended, and seals the spool unless its job is too short at that time. Adds
 * the folders of its steps to `sealed`. Returns false if it could not. Stop the step's watcher
 * first, as that puts back a spool that was removed. */
bool finish_node(const char *spool, const char *exits, int64_t ended_unix_ms, struct names *sealed);

/* Merges one step of the profile in `folder`. It touches no other, so it costs the same however
 * many there are. */
void finish_step(const char *folder, const char *job_id, const char *step_folder);

/* Writes profile.h5. Summarises the steps whose folders are in `own`, and those of this job that
 * were not merged before; other jobs may share the folder. With `expected`, says so if there is no
 * step at all. A job that goes on, and so has not ended, is gathered all the same. */
void finish_job(const char *folder, const char *job_id, const struct names *own, bool expected,
                bool has_ended);

#endif
