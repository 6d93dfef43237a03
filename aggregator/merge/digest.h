/* Computes a step's digest, which model/digest.h describes. */
#ifndef MERGE_DIGEST_H
#define MERGE_DIGEST_H

#include "model/profile.h"
#include "util/error.h"

/* Replaces the digest. It needs the tables of step_load_ranks, where `threads` may lack those that
 * were inside nothing. */
void digest_compute(struct profile *step);

/* Computes it for each step that came from its file without one. Fails if that is damaged. */
int digest_complete_job(struct job *job, struct error *error);

#endif
