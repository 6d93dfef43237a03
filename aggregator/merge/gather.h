/* Brings a profile's folder up to date: rank files into step.h5, and steps into profile.h5.
 * A step is never replaced by one with fewer ranks. Files that are left out are named on stderr. */
#ifndef MERGE_GATHER_H
#define MERGE_GATHER_H

#include "merge/gather_step.h"

/* Updates every step and profile.h5. Fails if there is no step at all. */
int gather_job(struct gather *gather, const char *folder, struct error *error);

/* Does what `path` calls for: it is a job's folder, a step's folder, or a merged file. */
int gather_path(struct gather *gather, const char *path, struct error *error);

/* Reads the steps of a profile.h5 or a step.h5. */
int gather_file(struct gather *gather, const char *path, struct error *error);

void gather_destroy(struct gather *gather);

#endif
