/* Works out a rank's waiting in all its calls from those in its sample. docs/waits-method.md has
 * the method. */
#ifndef SOURCES_WAITS_SAMPLED_WEIGHING_H
#define SOURCES_WAITS_SAMPLED_WEIGHING_H

#include "sources/waits/found.h"
#include "sources/waits/sampled/errors.h"
#include "sources/waits/sampled/lateness.h"
#include "sources/waits/sampled/sampled_wait.h"

struct weighing {
    const struct step_sample *step;
    struct error_sums *errors;
    sampled_wait_visitor *visit; /* it gets the waits in a fixed order */
    void *context;
};

/* Appends to the waits and the partners of `found`. There is a found_wait for each of the rank's
 * uses that can wait, with all its error as its own. `rank` must be a copy, as other ranks are
 * fetched. */
void weigh_rank(const struct weighing *weighing, const struct held_rank *rank, struct found *found);

#endif
