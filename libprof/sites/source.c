/* Where in the program its calls are made. */
#include "core/source.h"

const struct source_hooks sites_hooks = {.features = FEATURE_ALWAYS};
