/* What `jobprof merge` does, in one process or as the first of several. */
#ifndef MERGE_REBUILD_H
#define MERGE_REBUILD_H

#include "merge/sources.h"

/* Merges every step again, writes profile.h5, and says so. Returns the exit status. */
int rebuild_profile(const char *folder, source_reader *read, int processes);

#endif
