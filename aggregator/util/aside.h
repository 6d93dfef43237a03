/* Work on a file system that may have stalled, done in a child so that the caller can stop waiting.
 */
#ifndef UTIL_ASIDE_H
#define UTIL_ASIDE_H

#include <stdbool.h>

/* Runs `work` in a child, whose stderr is passed on for as long as it is waited for. Returns
 * whether it ended within `wait_s`. If not, it goes on alone, and is killed after `life_s`. The
 * user is told of a child that dies. */
bool run_aside(void (*work)(void *context), void *context, double wait_s, unsigned life_s);

#endif
