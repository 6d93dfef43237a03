/* How a command that only looks at a profile reads it. It first does whatever a kill or a deadline
 * left undone, as far as it may write there. */
#ifndef LAUNCH_READING_H
#define LAUNCH_READING_H

#include "merge/gather.h"

/* Returns the path that a command's argument stands for: itself, or a job id's folder. Free it. */
char *profile_locate(const char *argument, struct error *error);

struct gather gather_to_read(const char *path);

/* As gather_path. With a new profile.h5, it writes a new report.html too. */
int profile_gather(struct gather *gather, const char *path, struct error *error);

#endif
