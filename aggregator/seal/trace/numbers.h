/* Numbers a process's messages on their channels, as model/messages.h promises. */
#ifndef SEAL_TRACE_NUMBERS_H
#define SEAL_TRACE_NUMBERS_H

#include "seal/trace/entries.h"

/* `order` has the row of each exchange as its `second`, in the order of posting. It also counts
 * those that were skipped into the extent. */
void exchanges_number(struct spooled_exchanges *all, const struct pair *order);

#endif
