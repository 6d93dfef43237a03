/* The one step that a command's --step names. */
#ifndef ANALYSIS_STEP_CHOICE_H
#define ANALYSIS_STEP_CHOICE_H

#include "model/profile.h"
#include "util/error.h"

/* Returns the step with that id, or else the only one that has it before a suffix, as in "mpirun"
 * for "mpirun-0a1b2c3d". Fails with NULL, and a sentence about `owner` that says what there is. */
const struct profile *step_choose(const struct job *job, const char *id, const char *owner,
                                  struct error *error);

#endif
