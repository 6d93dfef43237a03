/* Held spools: those of finished steps, set aside until their job has run for min_seconds or has
 * ended. `parent` is as in spool.h. */
#ifndef SPOOL_HELD_H
#define SPOOL_HELD_H

#include "job_run.h"
#include "util/files.h"

/* Sets a spool aside. Returns false, having changed nothing, if the run holds too much already. */
bool held_add(const char *spool, const struct job_run *run);

/* Makes a run's held spools ordinary ones again, and lists them in `spools`. Each goes to only one
 * caller. */
void held_release(const char *parent, const struct job_run *run, struct names *spools);

void held_discard(const char *parent, const struct job_run *run);

/* Leaves to recovery those whose job's end nobody saw, or that are older than `most_age_s`. */
void held_give_up(const char *parent, double most_age_s);

#endif
