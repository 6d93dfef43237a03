/* Adds up one rank's waiting from its uses of sites, as it is merged and as it is filtered. */
#ifndef SOURCES_WAITS_TOTALS_H
#define SOURCES_WAITS_TOTALS_H

#include "model/merging.h"
#include "sources/waits/calls.h"
#include "sources/waits/tables.h"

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
