/* The little that a site's sums keep of each step, and how those steps make up jobs. */
#ifndef SITE_STEPS_H
#define SITE_STEPS_H

#include "model/profile.h"
#include "site/core_hours.h"

struct site_step {
    const char *launch_id, *job_id, *user, *account, *executable;
    const char *folder; /* the job's */
    size_t file_steps;  /* how many steps its file has */
    size_t job;         /* a number that it shares with the other steps of its job */
    int64_t ranks, found_ranks, cores;
    bool is_complete, uses_mpi, is_script;
    double start_unix_s, elapsed_s, held_s;
    struct core_hours hours;
    size_t first_finding, finding_count;
};

/* A step has at most one for each rule. */
struct site_finding {
    const char *rule;
    double stake_share; /* of the step's elapsed time */
    bool is_risk;       /* and no time that was lost */
};

enum skip_reason {
    SKIP_UNMERGED,
    SKIP_NEWER,
    SKIP_DAMAGED,
    SKIP_UNREADABLE,
    SKIP_REASONS,
};

extern const char *const skip_labels[SKIP_REASONS];

/* A file or a folder that is in no figure. */
struct skipped_row {
    const char *path;
    enum skip_reason reason;
    const char *cause;
};

struct site_steps {
    struct table steps, findings, skipped;
    size_t copies; /* steps that were found again, and dropped */
};

void site_steps_init(struct site_steps *all);
void site_steps_destroy(struct site_steps *all);

/* Adds the steps of one file, which must have their digests. Adds none, and returns -1, if any has
 * figures that no run can have. */
int site_steps_add(struct site_steps *all, const struct job *job, const char *folder);

/* Moves everything of `from` to `all`. */
void site_steps_take(struct site_steps *all, struct site_steps *from);

/* Drops copies, numbers the jobs, and takes from each script's step the time of the steps that it
 * started. The steps are then in the order of their jobs, whatever order they came in. */
void site_steps_settle(struct site_steps *all);

#endif
