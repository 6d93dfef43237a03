/* Recovery: writes out the journals that earlier steps of this user left on this node, and removes
 * those that have been beyond help for longer than the site keeps them. */
#ifndef LAUNCH_RECOVERY_H
#define LAUNCH_RECOVERY_H

#include "config/site.h"

struct recovery {
    size_t found, failed;
};

/* For `jobprof recover`: says what it does, and takes as long as that needs. */
struct recovery recover_spools(const struct site *site);

/* Before a step: holds it up for a second at most, and says nothing. Returns how many spools
 * are still waiting. */
size_t recover_in_passing(const struct site *site);

#endif
