/* A SPEC, as given to --profile: features, presets and at most one job file, with commas between.
 */
#ifndef CONFIG_SPEC_H
#define CONFIG_SPEC_H

#include "config/features.h"

struct spec {
    struct feature_change features;
    struct names presets;
    char *file; /* or NULL */
};

/* A file's name has a dot or a slash in it, or else is that of a file which exists. It may hold
 * commas. Destroy the spec even on failure. */
int spec_parse(const char *text, struct spec *spec, struct error *error);
void spec_destroy(struct spec *spec);

#endif
