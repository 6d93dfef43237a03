/* What the plugin has done as a node's tasks, a step and a job end. These choose what to finish
 * (launch/finish.h), and see that a job which never asked does not keep waiting for it. */
#ifndef LAUNCH_ENDINGS_H
#define LAUNCH_ENDINGS_H

#include "config/policy.h"

struct ending {
    const struct site *site;
    const struct step_facts *facts;
    const char *run; /* as job_run.h has it, or NULL */
    int64_t unix_ms; /* when it came */
    unsigned deadline_s;
    bool is_unwatched; /* the step started no watcher, so none can put its spool back */
    bool may_be_early; /* nodes may still be sealing, and nobody can wait for them */
    bool job_goes_on;  /* the step was started from outside, in a job that somebody else made */
};

void end_tasks(const struct ending *ending, const char *spool, const char *exits, bool automatic);

/* Has the job's end, if that is on this host, gather the decision's folder. */
void note_folder_for_end(const struct ending *ending, const struct decision *decision);

/* Takes back what the end of a requeued job's earlier run has marked. It is for every batch
 * script, since Slurm does not tell a plugin of a restart so early. */
void resume_job(const struct ending *ending, const struct decision *decision);

/* Merges a profiled step. If its srun made the job, that is gathered instead. */
void end_step(const struct ending *ending, const struct decision *decision, const char *step_id,
              const char *launch_id, bool inside_job);

/* Gathers the folders that were noted, or if no note is left, that of `own`, which may be NULL. */
void end_job(const struct ending *ending, const struct decision *own);

#endif
