/* Whom each waiting rank waits for: what finding a hang and telling of it share. */
#ifndef ANALYSIS_HANG_SURVEY_H
#define ANALYSIS_HANG_SURVEY_H

#include "analysis/hang/hang.h"

enum wait_kind {
    WAITS_NOT,
    WAITS_UNTOLD, /* for nobody that can be named */
    WAITS_FOR_PEER,
    WAITS_FOR_ANY, /* for one or more of several, of which the journal has only the first */
    WAITS_IN_COLLECTIVE,
    WAITS_TO_FINALIZE,
};

struct wait {
    enum wait_kind kind;
    const struct waiter *awaited;                 /* or NULL */
    const struct communicator_row *own, *members; /* for a collective; the members are by count */
    size_t laggards; /* the first so many of them have not entered it */
};

struct hang_survey {
    const struct waiter *waiters;
    size_t count;
    struct wait *waits; /* one for each */
};

const struct waiter *survey_waiter(const struct hang_survey *s, int64_t rank);

static inline const struct wait *wait_of(const struct hang_survey *s, const struct waiter *waiter)
{
    return &s->waits[waiter - s->waiters];
}

/* Each fills in the text and `awaited`. `waiter` waits for a rank that is the cause; `first` is in
 * a cycle; `other` is in another call of the same collective. */
void hang_tell_of_cause(const struct hang_survey *s, const struct waiter *waiter,
                        struct hang *hang);
void hang_tell_of_cycle(const struct hang_survey *s, const struct waiter *first, struct hang *hang);
void hang_tell_of_mismatch(const struct hang_survey *s, const struct waiter *waiter,
                           const struct waiter *other, struct hang *hang);

/* Whether both are in one and the same collective. */
bool waits_are_joint(const struct wait *a, const struct wait *b);

#endif
