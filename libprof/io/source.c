/* Calls on files. */
#include "core/source.h"

const struct source_hooks io_hooks = {.features = FEATURE_IO};
