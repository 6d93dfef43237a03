/* The calls on files that ranks are in: for the hang analysis, `top`, and a killed step's report.
 */
#ifndef SOURCES_IO_STUCK_H
#define SOURCES_IO_STUCK_H

#include "analysis/hang/waiter.h"

void io_place_waiters(const struct profile *profile, struct waiter *waiters, size_t count,
                      struct names *texts);

/* Returns which ranks had long been in a call on a file when the step was cut off, as a sentence;
 * or NULL. Free it. */
char *io_tell_of_stuck_ranks(const struct profile *step);

#endif
