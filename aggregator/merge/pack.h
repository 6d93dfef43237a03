/* An unfinished step as bytes, for another process of the same executable. */
#ifndef MERGE_PACK_H
#define MERGE_PACK_H

#include "model/profile.h"

char *step_pack(const struct profile *step, size_t *size);

/* Appends to the tables of an empty step. */
void step_unpack(const char *bytes, struct profile *step);

#endif
