/* Brings one step up to date, from its step.h5 and its rank files. */
#ifndef MERGE_GATHER_STEP_H
#define MERGE_GATHER_STEP_H

#include "merge/step.h"
#include "store/file.h"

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
    bool was_overtaken;   /* a step's files were merged and removed while they were being read */
    size_t put_off;       /* how many the watcher gave up on, which is no failure */
    int most_processes;   /* that merged any one step */
    bool wrote_job;       /* profile.h5 is new */
    struct stat written;  /* if so, its status */
    struct names told;    /* what has been said on stderr, so that nothing is said twice */
};

/* Updates one step's file, and puts the step in `gather->job`. Fails if it has no rank. */
int gather_step(struct gather *gather, const char *step_folder, struct error *error);

/* The rest is for merge/gather.c. */

/* Takes over `sentence`. */
void gather_tell_once(struct gather *gather, char *sentence);

/* Of two merges of a step, the one with more stays. A rank from a checkpoint counts half. */
size_t step_worth(const struct profile *step);

/* Adds those steps of a merged file that are more complete than the job's; under `step_id`, unless
 * that is NULL. Gives the launch of the first in `*launch_id`, if that points to NULL. */
enum store_status gather_absorb(struct gather *gather, const char *path, const char *step_id,
                                char **launch_id, struct error *error);

/* For a file that can be made again. Returns -1 only for one that must not be replaced. */
int gather_judge_merged(struct gather *gather, enum store_status status, const struct error *error);

int gather_check_time(const struct gather *gather, struct error *error);

int gather_write(struct gather *gather, const char *path, const struct profile *steps, size_t count,
                 struct names *displaced, struct error *error);

/* A reader leaves no merge of a step that may still be running, as its end will. */
bool gather_only_glimpses(const struct gather *gather, const struct profile *step);

#endif
