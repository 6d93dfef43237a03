/* Turns a journal's activities into a rank's table of them. */
#ifndef SOURCES_WAITS_CAUSES_SEAL_H
#define SOURCES_WAITS_CAUSES_SEAL_H

#include "mpi/waits/activity/records.h"
#include "seal/journal/tables.h"

#define ACTIVITIES_RECORD_TYPE                               \
    {                                                        \
        RECORD_ACTIVITIES, sizeof(struct journal_activities) \
    }

/* For the one process whose accounts the rank's sample has, once the sample is thinned. */
void activities_seal(const struct sealed_process *process);

/* Once the rank's time split is known. A thread finds itself blocked while it waits for a child
 * that works, or for threads that lack a CPU. Only the split can tell, so this follows it. */
void activities_follow_split(struct profile *rank, const struct time_split *split);

#endif
