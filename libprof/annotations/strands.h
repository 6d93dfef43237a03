/* Generators and coroutines: code that leaves its regions when it is suspended, and enters them
 * again, perhaps elsewhere, without their being counted twice. */
#ifndef ANNOTATIONS_STRANDS_H
#define ANNOTATIONS_STRANDS_H

#include "annotations/recorder.h"

/* How many regions the calling thread is in. */
unsigned strands_depth(void);

/* Leaves up to `most` regions that are deeper than `depth`, innermost first. Returns how many. */
size_t strands_suspend(unsigned depth, struct jobprof_held *held, size_t most);

/* Once for each suspension. */
void strands_resume(const struct jobprof_held *held, size_t count);

#endif
