/* Finds the profile that a command's argument stands for: a path, or a job's id. */
#ifndef LAUNCH_LOCATE_H
#define LAUNCH_LOCATE_H

#include "util/files.h"

struct location {
    struct names paths; /* at least one; a job may have several folders, the newest first */
    /* These are for a job's id. Its folders may hold other jobs' steps too. */
    char *job_id;  /* as its steps have it, or NULL */
    char *step_id; /* as in "123.0", or NULL */
};

/* Tells the user what else the id could have meant. Destroy `location` even on failure. */
int location_find(const char *argument, struct location *location, struct error *error);

/* The same, where `folders` are known to be those of a running job with that id, or that is NULL.
 */
int location_find_with(const char *argument, const char *job_id, const struct names *folders,
                       struct location *location, struct error *error);

/* Whether the index has seen the end of this cluster's latest job with that id. */
bool location_has_ended(const char *job);

void location_destroy(struct location *location);

#endif
