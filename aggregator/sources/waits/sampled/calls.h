/* Joins the sampled exchanges that one call completed, and tells how long the call waited. */
#ifndef SOURCES_WAITS_SAMPLED_CALLS_H
#define SOURCES_WAITS_SAMPLED_CALLS_H

#include "sources/waits/sampled/lateness.h"

struct sampled_call {
    const struct held_exchange *exchange; /* the one whose partner came last, of those known */
    struct lateness last;                 /* that partner's lateness */
    double stands_for;                    /* how many calls, itself included */
    bool is_certain;                      /* to be in the sample, so that it stands for no other */
    bool is_late_receiver;
    double time_ns;
    /* What to count for it, so that the sums are right on average. */
    double wait_ns, undecided_ns;
    /* The part of wait_ns that is for partners who are not known, and the part of theirs that is
     * put down to this call's partner, who was found last in calls like theirs. */
    double lent_ns, borrowed_ns;
    double error_ns;       /* of wait_ns, had the call been certain */
    double guess_error_ns; /* of borrowed_ns; those of a use all go one way */

    /* Only for a call of which some exchanges are not in the sample. */
    bool is_partial;
    double unsure_ns;         /* as in struct lateness, over all that are */
    double unsure_stands_for; /* how many exchanges with an unknown partner its own stand for */
    /* Likewise, its receives and its sends with the last partner, if they came about last. */
    double last_stands_for[2];

    /* What its receives and its sends stand for: so many exchanges, and so much waiting. */
    struct {
        double count, wait_ns;
    } ways[2];
};

extern const struct schema sampled_call_schema;

/* Appends the rank's calls, by their use and then their entry. `rank` must be a copy, as other
 * ranks are fetched. */
void calls_gather(const struct step_sample *step, const struct held_rank *rank,
                  struct table *calls);

#endif
