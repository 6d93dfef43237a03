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

_Static_assert(sizeof source_list / sizeof *source_list <= MOST_RANK_SOURCES + 1,
               "threads have room");
