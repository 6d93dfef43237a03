/* Finds the partners among offers with one key. The outcome does not depend on their order. */
#ifndef SOURCES_WAITS_EXACT_PAIRING_H
#define SOURCES_WAITS_EXACT_PAIRING_H

#include "sources/waits/clocks/clocks.h"
#include "sources/waits/exact/matched.h"
#include "sources/waits/exact/offers.h"
#include "sources/waits/exact/shuffle.h"

/* Adds what they prove about the clocks. `ranks` are all matched_rank. */
void pairing_bound(const struct offer *offers, size_t count, const struct matched_rank *ranks,
                   struct clock_bounds *bounds);

struct pairing {
    const struct matched_rank *ranks;
    const struct clocks *clocks;
    const struct clock_map **maps; /* for each of the ranks */
    struct shuffle *answers;
};

/* Answers those that have a partner. It changes the offers. */
void pairing_answer(const struct pairing *pairing, struct offer *offers, size_t count);

#endif
