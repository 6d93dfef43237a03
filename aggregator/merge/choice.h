/* How the processes of a merge agree on which names a step keeps, where it has too many. Each reads
 * its ranks twice, with these two functions after the first and the second time. Both return false
 * if a process is gone. */
#ifndef MERGE_CHOICE_H
#define MERGE_CHOICE_H

#include "crew/crew.h"
#include "model/heaviest.h"

/* Leaves every member with the sums of all. */
bool choice_share_sums(const struct crew *crew, struct heaviest *heaviest);

/* Leaves every member with the finished lists. */
bool choice_share_lists(const struct crew *crew, struct heaviest *heaviest);

#endif
