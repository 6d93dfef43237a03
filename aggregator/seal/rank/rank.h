/* Builds a rank's profile from the journals of its processes and from how its task ended. */
#ifndef SEAL_RANK_RANK_H
#define SEAL_RANK_RANK_H

#include "model/profile.h"
#include "seal/rank/input.h"

/* Fills every table of an empty rank profile but `launch`. Returns the name of the rank's program;
 * free it. */
char *rank_build(const struct rank_input *input, struct profile *profile);

#endif
