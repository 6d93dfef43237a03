/* Names the place in the source from which a call was made. */
#ifndef SOURCES_SITES_NAMING_H
#define SOURCES_SITES_NAMING_H

#include "sources/samples/seal/timed_calls.h"
#include "sources/sites/tables.h"

/* Returns the row of the call's site, adding it on first sight. An MPI call's is its caller. Any
 * other's is the innermost frame of its path that is the program's own. */
int64_t site_of_call(const struct sealed_process *process, const struct timed_call *call,
                     struct site_index *sites);

#endif
