/* The steps that a command's --step names. */
#ifndef ANALYSIS_STEP_CHOICE_H
#define ANALYSIS_STEP_CHOICE_H

#include "model/profile.h"
#include "util/error.h"

/* Marks the step with that id, or else those that have it before a suffix, as "mpirun" is in
 * "mpirun-0a1b2c3d". Returns how many; with none, `error` says what `owner` has. */
size_t steps_mark(const struct job *job, const char *id, const char *owner, bool *marks,
                  struct error *error);

/* The same where one is needed. Fails with NULL. */
const struct profile *step_choose(const struct job *job, const char *id, const char *owner,
                                  struct error *error);

#endif
