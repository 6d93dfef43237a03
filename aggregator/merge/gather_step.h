/* What gathering a job takes from gathering its steps. */
#ifndef MERGE_GATHER_STEP_H
#define MERGE_GATHER_STEP_H

#include "merge/gather.h"
#include "store/file.h"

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
