/* Adds a rank's lighter regions, kernels and other names up in rows that stand for them, with all
 * that refers to them. No total changes. */
#ifndef MODEL_LIGHTER_NAMES_H
#define MODEL_LIGHTER_NAMES_H

#include "model/heaviest.h"
#include "model/profile.h"

/* Whether a source has too many names in an unfinished step; see struct name_limit. */
bool step_passes_name_limit(struct profile *step, bool has_all_ranks);

/* The three passes over a step's ranks, each of which has all of its tables. */
void rank_weigh(const struct profile *rank, struct heaviest *heaviest);
void rank_list(const struct profile *rank, struct heaviest *heaviest);
void rank_fold(struct profile *rank, const struct heaviest *heaviest);

/* By the rank's own times, if it has more regions than a profile keeps. */
void rank_fold_if_large(struct profile *rank);

/* Adds a warning for each kind of row that has been folded, here or in the journal. */
void rank_warn_of_folding(struct profile *rank);

#endif
