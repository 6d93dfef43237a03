/* The `output` setting: a folder's name with fields such as %j in it. */
#ifndef CONFIG_OUTPUT_H
#define CONFIG_OUTPUT_H

#include "config/facts.h"
#include "util/error.h"

int output_check(const char *pattern, struct error *error);

/* Returns the pattern that stands for exactly this folder. */
char *output_quote(const char *folder);

/* Returns the pattern for a job's profile in the user's private folder; see store/private.h. */
char *output_private(const struct step_facts *facts);

/* Returns the folder, from the root. A field adds no level to it, whatever the job is called. One
 * that is not known yet stays as it is. */
char *output_expand(const char *pattern, const struct step_facts *facts);

#endif
