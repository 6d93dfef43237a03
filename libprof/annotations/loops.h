/* The iterations of loops. A loop is a region; jobprof.h has the contracts. */
#ifndef ANNOTATIONS_LOOPS_H
#define ANNOTATIONS_LOOPS_H

#include "annotations/recorder.h"
#include "core/thread.h"

void loops_begin_iteration(const char *name, long long index);
void loops_end_iteration(const char *name);
void loops_end(const char *name);

/* For regions that are about to move: ends the iterations of those that are open inside `region`.
 */
void loops_end_iterations_inside(struct thread *thread, uint32_t region);

/* Takes the open iteration, if there is one, out of a region that is about to be left; and puts it
 * into the region that has just been entered. */
void loops_hold(struct thread *thread, uint32_t region, struct jobprof_held *held);
void loops_resume(struct thread *thread, const struct jobprof_held *held);

#endif
