#include "model/source.h"
#include "util/alloc.h"

#define SOURCE(name) extern const struct source name##_source;
#include "sources/list.def"
#undef SOURCE

const struct source *const all_sources[] = {
#define SOURCE(name) &name##_source,
#include "sources/list.def"
};

const size_t source_count = LENGTH_OF(all_sources);
_Static_assert(LENGTH_OF(all_sources) <= MOST_SOURCES, "the machinery's arrays hold every source");
