/* A profile's folder: the names in it, and which launch each step's folder belongs to. */
#ifndef STORE_FOLDER_H
#define STORE_FOLDER_H

#include "util/files.h"

#define JOB_FILE "profile.h5"
#define STEP_FILE "step.h5"
#define STEP_PREFIX "step-"
#define CHECKPOINT_PREFIX "checkpoint-"
#define BUNDLE_PREFIX "bundle-"
#define OWNER_FILE ".launch"
/* Empty files. A profile in the private folder has one of them; see store/private.h. */
#define MARK_PREFIX ".jobprof-"
#define RUNNING_MARK MARK_PREFIX "running"
#define ENDED_MARK MARK_PREFIX "ended"
/* A profile.h5 that made way for another, until its steps are known to be in a later one. */
#define DISPLACED_PREFIX ".displaced-"

char *step_folder_path(const char *folder, const char *step_id);

/* Whether that is a step's folder and not a job's. It must have no link, "." or "..". */
bool is_step_folder(const char *real_path);

/* Makes the folder of a launch, or finds it, and returns the step's id. That is `wanted` unless
 * another launch has it, as after a requeue or when jobs share a folder; then it gains a suffix.
 * With `wanted` NULL, it is the first free number. Every node of a launch gets the same answer
 * without a lock, unless the other launch's folder is removed just then: that gives twin folders,
 * with the suffix and without. Returns NULL on failure. */
char *step_folder_claim(const char *folder, const char *wanted, const char *launch_id,
                        struct error *error);

/* As step_folder_claim, but creates nothing. Returns NULL if the launch has no folder. */
char *step_folder_find(const char *folder, const char *wanted, const char *launch_id);

/* Returns the id of the launch that claimed a step's folder, or NULL if that is not recorded. */
char *step_folder_owner(const char *step_folder);
bool step_folder_is_owned_by(const char *step_folder, const char *launch_id);

/* Removes a step's folder, all at once, unless another launch has it by now. */
void step_folder_remove(const char *step_folder, const char *launch_id);

/* Removes a step's rank and node files, and its bundles. */
void step_folder_remove_rank_files(const char *step_folder);

/* If `error` ends by saying that the disk or a quota is full, removes the bundles of all steps in a
 * job's folder, and returns true: try again, as another node may have removed them just before. */
bool bundles_give_way(const char *folder, const struct error *error);

/* Returns a new name for the job's file at `path`. */
char *displaced_file_path(const char *path);

/* Lists a step's rank, node and checkpoint files. Returns -1, with errno, if it cannot. */
int step_folder_rank_files(const char *step_folder, struct names *names);

/* Adds the files that only the folder's twin has, if there is one, as paths from the folder. */
void step_folder_add_twins_files(const char *step_folder, const char *launch_id,
                                 struct names *names);

/* Returns the name of the file that holds a rank, or with `node` set, that node's ranks. */
char *rank_file_name(long long rank, const char *node);
char *checkpoint_file_name(const char *node);
char *bundle_file_name(const char *node);

#endif
