/* How a command that only looks at a profile reads it. It first does whatever a kill or a deadline
 * left undone, as far as it may write there. */
#ifndef LAUNCH_READING_H
#define LAUNCH_READING_H

#include "launch/locate.h"
#include "merge/gather.h"

/* Reads what a command's argument stands for. For a job's id, that is the job's own steps in all of
 * its folders, or with "123.0" one of them. Sets `*lacks_steps` if one that is there could not be
 * read. Destroy `job` even on failure. */
int profile_read(const char *argument, struct job *job, bool *lacks_steps, struct error *error);

/* The same, but what is still running first saves its ranks so far. */
int profile_read_live(const char *argument, struct job *job, struct error *error);

/* Likewise, for an argument that has been looked up. It adds to `job`. */
int location_read(const struct location *location, struct job *job, bool *lacks_steps,
                  struct error *error);

struct gather gather_to_read(const char *path);

/* As gather_path. With a new profile.h5, it writes a new report.html too. */
int profile_gather(struct gather *gather, const char *path, struct error *error);

#endif
