/* Shares out the copying of a step's large tables into profile.h5 among a merge's processes. */
#ifndef MERGE_COPY_H
#define MERGE_COPY_H

#include "merge/means.h"
#include "store/byte_copy.h"

/* A byte_copier, whose context is a struct merge_means. */
bool copy_in_shares(const struct byte_copy *copy, const void *means);

/* For a launcher's other processes, with what follows ORDER_COPY. */
void copy_serve(const struct crew *crew, const char *order);

#endif
