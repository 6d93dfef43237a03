/* Which of a rank's uninstrumented programs are worth a warning. */
#ifndef SEAL_RANK_UNSEEN_H
#define SEAL_RANK_UNSEEN_H

#include "journal/layout.h"
#include "seal/rank/input.h"

/* Takes off the count in a journal's header those that loaded the library later, and all if they
 * were only helpers. */
void unseen_discount(const struct rank_input *input, struct journal_header *own);

#endif
