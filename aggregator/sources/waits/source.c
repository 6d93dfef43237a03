/* Who waits for whom in MPI, and why. */
#include "model/merging.h"
#include "sources/waits/tables.h"

void waits_store(struct profile *rank, const struct found *found)
{
    (void)rank, (void)found;
}

const struct source_merging waits_merging = {.comparison = &waits_comparison};

const struct source waits_source = {.merging = &waits_merging};
