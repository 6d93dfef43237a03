/* The receives that are posted with MPI_ANY_SOURCE or MPI_ANY_TAG, and have not ended.
 *
 * Such a receive is counted on its channel only once it ends. Until then it may have taken a
 * message that another seems to be next in line for, so that other's number is in doubt, and then
 * its own. Those with one envelope form a queue, in which one that ends in its turn is sure of its
 * number. Where threads may be in MPI at once, callers hold the lock of offers.h. */
#ifndef MPI_WAITS_WILDCARDS_H
#define MPI_WAITS_WILDCARDS_H

#include <stdbool.h>
#include <stdint.h>

struct wildcard {
    uint64_t communicator;
    int32_t peer, tag; /* either may be JOURNAL_ANY */
};

/* How many queues there are. */
extern uint32_t wildcard_queues __attribute__((visibility("hidden")));

/* Returns false if there is no room. `thread` is NULL unless threads may be in MPI at once. */
bool wildcards_post(struct wildcard wildcard, const void *thread);

/* The place in its queue of the latest that was posted with that envelope. */
uint32_t wildcards_latest(struct wildcard wildcard);

/* Takes one out of its queue. Returns whether all before it have ended, and nothing has overtaken
 * it. */
bool wildcards_end(struct wildcard wildcard, uint32_t place);

/* A message with that true envelope is being numbered. Returns whether no open wildcard can have
 * taken one like it. `ended` is the wildcard that received it, or NULL. */
bool wildcards_let_pass(struct wildcard message, const struct wildcard *ended, bool is_taken);

#endif
