/* Keeps the SDK's exit handlers from hanging the process. They wait, with no deadline, for every
 * kernel that the SDK has seen start: for one that never ends, and in the child of a fork for those
 * of the parent. The SDK has no call to prevent that, so its handlers are run only if they can end.
 */
#ifndef GPU_ROCM_EXIT_H
#define GPU_ROCM_EXIT_H

#include <stdbool.h>

/* From now until exit_stop_guarding, each handler that the library at `address` registers on this
 * thread will run only if `may_run`, which is asked once, says so. Returns false on failure. */
bool exit_guard(const void *address, bool (*may_run)(void));

void exit_stop_guarding(void);

#endif
