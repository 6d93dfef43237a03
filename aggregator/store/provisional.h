/* Provisional steps: written by nodes that cannot know whether their job will run for min_seconds.
 * If it does not, whoever sees it end withdraws them. */
#ifndef STORE_PROVISIONAL_H
#define STORE_PROVISIONAL_H

#define PROVISIONAL_PREFIX ".provisional-"

/* Returns how many folders must be made for `folder` to exist. */
int provisional_new_levels(const char *folder);

/* Marks a step as part of that run of a job. `new_levels` is from before the step had a folder. */
void provisional_mark(const char *step_folder, const char *run_id, int new_levels);

/* Removes the run's steps, and the folders that were made for them if they are then empty. */
void provisional_withdraw(const char *folder, const char *run_id);

#endif
