/* What a step ran and what it took up, as a site accounts for it. */
#ifndef ANALYSIS_USAGE_H
#define ANALYSIS_USAGE_H

#include "model/profile.h"

/* Returns the name of the step's program, without its folder. Free it. */
char *usage_executable(const struct profile *step);

/* The cores that were allocated to the step; where that is not known, one for each rank. */
int64_t usage_cores(const struct profile *step);

#endif
