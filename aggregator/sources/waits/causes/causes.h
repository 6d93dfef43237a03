/* Puts the sampled waits of a step down to the ranks at which their chains start, and to what those
 * were doing. The result does not depend on how the ranks are shared among the crew. */
#ifndef SOURCES_WAITS_CAUSES_CAUSES_H
#define SOURCES_WAITS_CAUSES_CAUSES_H

#include "crew/crew.h"
#include "sources/waits/found.h"
#include "sources/waits/sampled/sampled_wait.h"

/* Those that causes_note reads, beside the sampled exchanges. */
#define CAUSES_TABLES "sampled_activities"

/* Appends a rank's notes. Its rows are those that its sample has at this moment. */
void causes_note(const struct profile *rank, struct bytes *notes);

struct causes;

struct causes *causes_create(int64_t ranks);

/* A sampled_wait_visitor. All waits of one waiter must come in a row. */
void causes_add(const struct sampled_wait *wait, void *causes);

/* All processes call it together, once. Returns false if the crew has broken up. */
bool causes_agree(const struct crew *crew, struct causes *causes);

/* The share of the waiting that no rank's work explains, as when it starts in a transfer, from 0
 * to 1. */
double causes_transfer_share(const struct causes *causes);

/* Adds the causes that lie in that rank. */
void causes_find(const struct causes *causes, const struct profile *rank, struct found *found);

/* Accepts NULL. */
void causes_destroy(struct causes *causes);

#endif
