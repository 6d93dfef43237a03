/* Runs `jobprof caliper`, which does whatever needs more than libc. */
#ifndef CALIPER_CONFIG_COMMAND_H
#define CALIPER_CONFIG_COMMAND_H

#include "caliper/common.h"

/* Waits for it, up to a deadline. With `answer`, its output is a list of texts, each ended by a
 * NUL, and is added to that. Trouble is told on stderr. */
void command_run(const struct texts *words, struct texts *answer);

#endif
