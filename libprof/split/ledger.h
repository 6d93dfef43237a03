/* Books a thread's explained time in the journal: to its totals, its regions and its bins. */
#ifndef SPLIT_LEDGER_H
#define SPLIT_LEDGER_H

#include "split/interval.h"
#include "split/state.h"

/* The interval ended in that node, at the time of the thread's reading. */
void ledger_book(struct thread *thread, uint32_t node, const struct causes *causes);

/* Books the plain calls so far to the node that they were made in. */
void ledger_settle_plain_calls(struct thread *thread);

/* The same before a plain call in another node ends. */
void ledger_plain_calls_move(struct thread *thread);

#endif
