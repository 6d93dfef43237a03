/* The list of sources. No other file of core/ changes with it. */
#include "core/source.h"

#define SOURCE(name) extern const struct source_hooks name##_hooks;
#include "sources.def"
#undef SOURCE

const struct source_hooks *const source_list[] = {
#define SOURCE(name) &name##_hooks,
#include "sources.def"
#undef SOURCE
    NULL};
