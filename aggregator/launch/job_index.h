/* The user's index of recent jobs: a folder with one symbolic link for each job and profile folder,
 * whose name says all else. Making a link is atomic on any file system, so nothing is locked. */
#ifndef LAUNCH_JOB_INDEX_H
#define LAUNCH_JOB_INDEX_H

#include "model/table.h"
#include "protocol.h" /* ENV_JOB_INDEX */

enum {
    MOST_INDEXED_JOBS = 2000
};

struct indexed_job {
    const char *id, *cluster;
    const char *array_task; /* as "123_4", or "" */
    int64_t components;     /* of a heterogeneous job, whose ids follow its own; else 0 */
    int64_t has_ended;
    int64_t noted_unix_s;
    const char *folder;
};

/* Has the job's variables, and HOME, looked up by `get` and not in the environment. */
void job_index_use_variables(const char *(*get)(void *context, const char *name), void *context);

/* Notes that the job has a profile in `folder`. A child process does it, so a home that has stalled
 * delays a step not at all and a job's end by a moment. It says nothing, whatever happens. */
void job_index_note(const char *job_id, const char *folder, bool has_ended);

/* Likewise, in this process. It writes nothing for what the index knows already. */
void job_index_add(const char *job_id, const char *folder, bool has_ended);

/* Returns a table of the entries whose names pass `wanted`, the newest first. */
struct table job_index_find(bool (*wanted)(const struct indexed_job *job, const void *context),
                            const void *context);

#endif
