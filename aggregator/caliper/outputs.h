/* Which output each of Caliper's configs has, and where that goes. */
#ifndef CALIPER_OUTPUTS_H
#define CALIPER_OUTPUTS_H

#include "caliper/options.h"
#include "util/error.h"

/* Merges the rank files of a step, and writes the config's output. */
int outputs_write(const struct flush *flush, const char *step_folder, struct error *error);

#endif
