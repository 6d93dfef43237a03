/* Ranks whose tables lie in a file together: one dataset for each table, with one rank's rows after
 * another's. HDF5's cost for a dataset is that of hundreds of rows, and is so paid only once. */
#ifndef STORE_BATCH_H
#define STORE_BATCH_H

#include "model/profile.h"

#include <hdf5.h>

/* Of the group that holds one. */
#define BATCH_PREFIX "batch-"

enum {
    MOST_RANKS_OF_A_BATCH = 4096,
    /* This bounds a sealer's memory, and the padding that one rank's long names give the rest. */
    FULL_BATCH_BYTES = 8 << 20,
};

struct batch;

struct batch *batch_create(void);

/* Accepts NULL. */
void batch_destroy(struct batch *batch);

/* Copies the rank's rows, or returns false if they do not fit. An empty batch takes any rank. */
bool batch_add(struct batch *batch, const struct profile *rank);

/* Returns 0 or -1. */
int batch_write(const struct batch *batch, hid_t group);

/* Appends the group's ranks to `job`, whose rows the caller must check. Returns the name of a table
 * that is damaged, or NULL. */
const char *batch_read(hid_t group, const char *const *tables, struct job *job);

/* `tables` is as for store_read_ranks. */
bool table_is_asked_for(const struct profile *profile, struct profile_table table,
                        const char *const *tables);

#endif
