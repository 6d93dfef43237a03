/* Adds a rank's lighter regions and kernels up in rows that stand for them, with all that refers
 * to them. No total changes. */
#ifndef MODEL_LIGHTER_NAMES_H
#define MODEL_LIGHTER_NAMES_H

#include "model/heaviest.h"
#include "model/profile.h"

/* `rank` has all of its tables. */
void rank_fold(struct profile *rank, const struct heaviest *heaviest);

/* By the rank's own times, if it has more regions than a profile keeps. */
void rank_fold_if_large(struct profile *rank);

/* Adds a warning for each kind of row that has been folded, here or in the journal. */
void rank_warn_of_folding(struct profile *rank);

#endif
