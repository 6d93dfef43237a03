/* Books the wall time of costly calls to their call paths. These are the source's hooks. */
#ifndef SITES_PATHS_H
#define SITES_PATHS_H

#include "core/looks.h"

void paths_look(struct thread *thread, const struct look *look);
void paths_open(struct thread *thread, const struct plain_call *plain, int64_t now);
void paths_after_fork(struct thread *thread);

#endif
