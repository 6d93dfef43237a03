/* One run of a job: when it began, and which process will see it end. That is the batch step's
 * slurmstepd, salloc, or the srun that made the job. It passes this to every step in ENV_RUN. */
#ifndef SPANK_JOB_RUN_H
#define SPANK_JOB_RUN_H

#include <stdbool.h>
#include <stdint.h>

enum {
    JOB_RUN_BYTES = 96
};

struct job_run {
    char id[JOB_RUN_BYTES]; /* differs after a requeue, and is fit for a file's name */
    int64_t start_unix_ms;
    int64_t keeper;   /* that process's id */
    uint64_t place;   /* and where it runs */
    bool is_one_step; /* an srun made the job, which ends with its step */
};

/* Describes a run that begins now, and whose end this process will see. */
void job_run_begin(char text[JOB_RUN_BYTES], bool is_one_step);

/* Reads such a description, which may be NULL, or a name that begins with a run's id. */
bool job_run_parse(const char *text, struct job_run *run);

/* Whether this process has the keeper's view of the spools, and of process ids. */
bool job_run_is_kept_here(const struct job_run *run);

int64_t now_unix_ms(void);

#endif
