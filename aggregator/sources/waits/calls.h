/* MPI calls as both methods and the tables see them: which can wait, and where they lie in a tree.
 */
#ifndef SOURCES_WAITS_CALLS_H
#define SOURCES_WAITS_CALLS_H

#include "sources/sites/tables.h"

/* What the time in a call is, as long as nothing has been found about it. */
enum unfound_time {
    IS_NEITHER = 1,
    IS_TRANSFER,
    IS_UNDECIDED,
};

enum unfound_time unfound_time_of(const struct site_key *site);

/* Finds a tree's MPI calls by their region and name. */
struct call_finder {
    const struct table *tree;
    int64_t *first; /* for no region, and then for each row: its first call, or NOT_KNOWN */
    int64_t *next;  /* for each call */
};

void call_finder_create(struct call_finder *finder, const struct table *tree);
void call_finder_destroy(struct call_finder *finder);

/* Returns NOT_KNOWN if there is none. */
int64_t call_finder_node(const struct call_finder *finder, int64_t region, const char *call);

#endif
