/* Finds the other side of a sampled exchange, and tells how long the call waited for it. */
#ifndef SOURCES_WAITS_SAMPLED_LATENESS_H
#define SOURCES_WAITS_SAMPLED_LATENESS_H

#include "sources/waits/sampled/instances.h"

/* What all ranks have kept. */
struct step_sample {
    struct shelf *shelf;
    struct clocks *clocks;
    struct instances *instances;
};

/* Its times are parts of the call's `call_ns`. */
struct lateness {
    /* That the samples would show this much about the exchange. It is 0 where they do not: the
     * partner left it out, and the call is too short for that to say anything. */
    double chance;
    double wait_ns;
    /* The part of `chance` in which the late side is kept too. In the rest this wait goes unseen.
     */
    double seen;
    double unsure_ns; /* from the entry: another partner, of whom nothing is known, may have been
                         late */
    double doubt_ns;  /* of wait_ns, from that of the clocks */
    int64_t late_rank;
    size_t late_exchange; /* its place in that held rank */
    bool is_late_receiver;
};

/* `rank` must be a copy, as other ranks are fetched. The exchange must have a completing call. */
struct lateness lateness_of(const struct step_sample *step, const struct held_rank *rank,
                            const struct held_exchange *exchange);

/* Adds what the rank's exchanges say about the clocks. It needs only the shelf. */
void lateness_bound_clocks(const struct step_sample *step, const struct held_rank *rank,
                           struct clock_bounds *bounds);

#endif
