/* ConfigManager, for jobprof's other bindings. The installed header has the contracts, since the
 * C++ class is compiled into programs. */
#ifndef CALIPER_CONFIG_MANAGER_H
#define CALIPER_CONFIG_MANAGER_H

#include "include/jobprof/compat/caliper/jobprof-manager.h"

/* Forgets what the manager's channels have recorded so far. */
void manager_clear(struct jobprof_manager *manager);

#endif
