/* Turns what a journal and its spool say they lack into warnings. */
#ifndef SEAL_JOURNAL_GAPS_H
#define SEAL_JOURNAL_GAPS_H

#include "model/profile.h"
#include "seal/journal/reader.h"

void gaps_add_warnings(const struct journal_copy *journal, int64_t rank, struct profile *profile);

/* For a rank with no journal: gives the causes that the spool has, and returns whether it has any.
 */
bool gaps_warn_of_marked_absences(const char *spool, int64_t rank, struct profile *profile);

/* If the watcher has had to put the spool back. */
void gaps_warn_of_removal(const char *spool, bool is_live, int64_t rank, struct profile *profile);

/* Whether a program or a process that it started left no journal. */
bool journal_missed_a_process(const struct journal_header *header);

#endif
