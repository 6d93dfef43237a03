/* The one process on each node that keeps a step's resource series and writes its checkpoints.
 * It also keeps the spool if that is removed. Nothing else depends on it. */
#ifndef LIVE_WATCHER_H
#define LIVE_WATCHER_H

#include "model/table.h"

bool watcher_is_wanted(const struct table *settings);

/* Becomes it, and returns when the step has ended. `nvml` and `powercap` may be NULL. Standard
 * input should be the spool's manifest, opened before the tasks started. */
void watcher_run(const char *spool, const char *nvml, const char *powercap);

/* Starts it as no child of the caller's. */
void watcher_start(const char *spool);

/* Where memory runs out, the caller is to go before any rank. */
void offer_to_oom_killer(void);

/* Ends it, with any checkpoint that it is writing. If the spool has been removed, this first waits
 * for the watcher to put all of it back. */
void watcher_stop(const char *spool);

#endif
