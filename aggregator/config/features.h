/* Features, and the SPEC that selects them: "sample,-gpu". */
#ifndef CONFIG_FEATURES_H
#define CONFIG_FEATURES_H

#include "journal/environment.h"
#include "util/error.h"

#include <stdbool.h>

enum {
    DEFAULT_FEATURES = FEATURE_MPI | FEATURE_REGIONS | FEATURE_GPU,
    /* Those that this release has a source for. The rest are accepted, and reported as absent. */
    RECORDED_FEATURES = FEATURE_MPI | FEATURE_REGIONS,
};

/* Applies a spec's items to the default features. `none` turns profiling off; `default`, and
 * Slurm's `all` and `task`, change nothing. Letter case and spaces round items are ignored. */
int features_parse(const char *spec, bool *enabled, unsigned *features, struct error *error);

/* Returns the features' names, with commas between. */
char *features_text(unsigned features);

/* Returns whether such a list holds the feature. */
bool features_text_has(const char *text, enum feature feature);

#endif
