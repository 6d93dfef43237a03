/* Estimates how long a step would take if transfers took no time. The ranks that others wait for
 * set its pace, so it would be shorter by what those ranks lose to transfers. */
#ifndef SOURCES_WAITS_SAMPLED_IDEAL_H
#define SOURCES_WAITS_SAMPLED_IDEAL_H

#include "sources/waits/found.h"
#include "sources/waits/sampled/held.h"

struct ideal;

struct ideal *ideal_create(size_t ranks);

/* Accepts NULL. */
void ideal_destroy(struct ideal *ideal);

void ideal_add(struct ideal *ideal, const struct held_rank *rank, const struct found *found);

/* All processes call it together; it returns false if one is gone. */
bool ideal_agree(struct ideal *ideal, const struct crew *crew);

/* `transfer_share` of all waiting is only for another rank's transfer. Returns NOT_KNOWN if a rank
 * is missing, if its threads make calls side by side, or if too much is undecided. */
int64_t ideal_ns(const struct ideal *ideal, double transfer_share);

#endif
