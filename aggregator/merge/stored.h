/* Steps that come from a merged file. */
#ifndef MERGE_STORED_H
#define MERGE_STORED_H

#include "store/file.h"

/* Reads the steps of a profile.h5 or a step.h5, each with its digest. `steps_before` is how many
 * the caller holds already. */
enum store_status stored_read(const char *path, size_t steps_before, struct job *job,
                              struct error *error);

/* For a step that is one of many: leaves its ranks' rows to its own file, at `path`, and closes
 * that.
 */
void stored_lighten(struct profile *step, const char *path);

/* Reads all the rows that one of the job's steps has left in its file. If they are damaged, puts
 * the step.h5 under `folder` in its place. Returns 1 if it did, 0 if there was no need, or -1. */
int stored_mend(struct job *job, struct profile *step, const char *folder, struct error *error);

#endif
