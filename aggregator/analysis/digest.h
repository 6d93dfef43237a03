/* Computes a step's digest, which model/digest.h describes. */
#ifndef ANALYSIS_DIGEST_H
#define ANALYSIS_DIGEST_H

#include "model/profile.h"

/* Replaces the digest. It needs the tables of step_load_ranks, where `threads` may lack those that
 * were inside nothing. */
void digest_compute(struct profile *step);

#endif
