/* Before a step's tasks start on a node: makes the spool, and works out their environment. */
#ifndef LAUNCH_PREPARE_H
#define LAUNCH_PREPARE_H

#include "config/request.h"
#include "seal/manifest.h"
#include "util/files.h"

/* Completes `manifest` with what the request and this node know, makes the spool, and returns its
 * path. Adds the changes for the tasks to `environment`, as spank/variables.h has them. */
char *prepare_step(const struct request *request, struct manifest manifest,
                   struct names *environment, struct error *error);

/* For a step that is not profiled inside one that is: takes our library out of LD_PRELOAD. */
void prepare_unprofiled_step(struct names *environment);

/* Returns the id that every node and srun itself derive for one launch. `restart` may be NULL. */
char *launch_id_of(const struct request *request, const char *job_id, const char *step_id,
                   const char *restart);

/* Tells the user at once if the profile's folder cannot be written. The job runs regardless. */
void warn_if_unwritable(const struct request *request);

#endif
