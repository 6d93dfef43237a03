/* What Slurm says of a job that the user has named. */
#ifndef LIVE_SLURM_JOB_H
#define LIVE_SLURM_JOB_H

#include "model/table.h"
#include "util/error.h"

/* A job, or a component of a heterogeneous one. */
struct job_part {
    const char *id; /* a plain number */
    int64_t nodes;
};

enum {
    SLURM_JOB_IS_ARRAY = -2 /* a failure: the id is of a whole array, not of one of its tasks */
};

/* Whether it has the form of an id: 123, 123_4 or 123+1. */
bool slurm_job_is_named(const char *text);

/* Fills a table of job_part. Fails, and says why, unless the job is the user's own and is running.
 * Returns 0, -1 or SLURM_JOB_IS_ARRAY. Clear the table either way. */
int slurm_job_find(const char *name, struct table *parts, struct error *error);

/* Whether the job has a step running besides its script. */
bool slurm_job_has_steps(const char *id);

#endif
