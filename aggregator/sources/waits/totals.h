/* Adds up one rank's waiting from its uses of sites, as it is merged and as it is filtered. */
#ifndef SOURCES_WAITS_TOTALS_H
#define SOURCES_WAITS_TOTALS_H

#include "model/merging.h"
#include "sources/waits/tables.h"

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

/* Sets the waiting and the transfer of `totals`, and appends to `call_waits`. */
void waits_add_up_uses(const struct table *uses, const struct table *sites,
                       const struct call_finder *calls, struct rank_waits_row *totals,
                       struct table *call_waits);

static inline void waits_add_cause(struct rank_waits_row *totals,
                                   const struct rank_cause_row *cause)
{
    totals->caused_s += cause->caused_s;
    totals->passed_on_s += cause->passed_on_s;
    totals->in_turn_s += cause->in_turn_s;
}

/* Returns NULL if that rank's waiting was not measured. The step's ranks must be loaded. */
struct rank_waits_row *waits_of_rank(const struct profile *step, int64_t rank);

/* As `filter` of model/merging.h. */
int waits_filter(const struct narrowing *narrowing, struct error *error);

#endif
