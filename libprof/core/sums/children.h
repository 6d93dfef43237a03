/* Keeps a rank's part of the spool bounded however many processes it starts: now and then, a child
 * that is about to make a journal first adds those of children that have ended to their sums. */
#ifndef CORE_SUMS_CHILDREN_H
#define CORE_SUMS_CHILDREN_H

#include <stdbool.h>

/* Both are safe in a signal handler, never wait for another process, and may change errno. */
bool children_are_due(void);
void children_sum_up(const char *spool);

#endif
