/* A process's role: a launcher, the first process of a rank, or one of a rank's children. */
#ifndef CORE_LIFECYCLE_ROLE_H
#define CORE_LIFECYCLE_ROLE_H

#include "journal/layout.h"

#include <stdbool.h>

/* Returns false for launchers, their daemons and jobprof itself, after doing their part: an mpirun
 * gives its ranks a common id, and any launcher leaves a mark in `spool`. Otherwise fills
 * `identity` from the environment. Call it before the program's own code runs: it calls setenv. */
bool role_may_record(const char *spool, struct journal_identity *identity);

#endif
