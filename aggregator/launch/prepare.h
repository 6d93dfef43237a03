/* Before a step's tasks start on a node: makes the spool, and works out their environment. */
#ifndef LAUNCH_PREPARE_H
#define LAUNCH_PREPARE_H

#include "config/policy.h"
#include "spool/manifest.h"

/* Recovers what earlier steps left. Then completes `manifest` with what the decision and this node
 * know, makes the spool, and returns its path. Adds the changes for the tasks to `environment`, as
 * spank/variables.h has them. `is_script` says that the site's rule on programs is yet to be met.
 */
char *prepare_step(const struct site *site, const struct decision *decision,
                   struct manifest manifest, bool is_script, struct names *environment,
                   struct error *error);

/* Returns the id that every node and srun itself derive for one launch. `token` may be NULL. */
char *launch_id_of(const char *token, const char *job_id, const char *step_id);

/* Returns an id for a run outside any job. */
char *job_id_of_own_run(void);

/* Fails if the library is missing, or lies where the loader cannot take it from. */
int check_library(const char *library, struct error *error);

/* Fails if the profile's folder plainly could not be made or written. Creates nothing. */
int check_output(const char *folder, struct error *error);

/* Tells whoever asked for a profile what they will not get. The job runs regardless. */
void tell_of_decision(const struct decision *decision);

#endif
