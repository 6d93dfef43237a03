/* What each thread does with its time: running, waiting for a CPU, or asleep. */
#include "core/source.h"

const struct source_hooks split_hooks = {.features = FEATURE_ALWAYS};
