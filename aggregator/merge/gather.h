/* Brings a profile's folder up to date: rank files into step.h5, and steps into profile.h5.
 * A step is never replaced by one with fewer ranks. Files that are left out are named on stderr. */
#ifndef MERGE_GATHER_H
#define MERGE_GATHER_H

#include "merge/step.h"

struct gather {
    struct merge_means means;
    bool rebuild;         /* merge every step again, though it looks up to date */
    bool may_not_write;   /* a folder that cannot be written is no error, and no news */
    bool must_not_write;  /* with it: none is even tried */
    bool others_may_seal; /* so a step's folder with no rank in it yet is no failure */
    bool ends_the_step;   /* the caller is the one process that may remove the step's rank files */
    struct job job;       /* the result */
    struct names merged;  /* the launches that this call merged from their rank files */
    bool left_a_step;     /* one could not be updated, or has no rank that can be read */
    size_t put_off;       /* how many the watcher gave up on, which is no failure */
    int most_processes;   /* that merged any one step */
    bool wrote_job;       /* profile.h5 is new */
    struct stat written;  /* if so, its status */
    struct names told;    /* what has been said on stderr, so that nothing is said twice */
};

/* Updates one step's file, and puts the step in `gather->job`. Fails if it has no rank. */
int gather_step(struct gather *gather, const char *step_folder, struct error *error);

/* Updates every step and profile.h5. Fails if there is no step at all. */
int gather_job(struct gather *gather, const char *folder, struct error *error);

/* Does what `path` calls for: it is a job's folder, a step's folder, or a merged file. */
int gather_path(struct gather *gather, const char *path, struct error *error);

/* Reads the steps of a profile.h5 or a step.h5. */
int gather_file(struct gather *gather, const char *path, struct error *error);

void gather_destroy(struct gather *gather);

#endif
