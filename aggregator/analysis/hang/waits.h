/* Whom each waiting rank waits for. */
#ifndef ANALYSIS_HANG_WAITS_H
#define ANALYSIS_HANG_WAITS_H

#include "analysis/hang/waiter.h"
#include "util/text.h"

/* No one message is taken to need longer. */
#define LONGEST_TRANSFER_S 60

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

struct waits {
    const struct waiter *waiters;
    size_t count;
    struct wait *waits; /* one for each */
};

/* `waiters` are by rank, and may lack some of the launch's `ranks`. It sorts `communicators`. The
 * result points into both; free its `waits`. */
struct waits waits_find(const struct waiter *waiters, size_t count, int64_t ranks,
                        struct table *communicators);

/* NULL for a rank that is missing. */
const struct waiter *waiter_of_rank(const struct waits *s, int64_t rank);

static inline const struct wait *wait_of(const struct waits *s, const struct waiter *waiter)
{
    return &s->waits[waiter - s->waiters];
}

/* Any other is named by the call that made it, if that is known. */
static inline bool communicator_is_predefined(const struct communicator_row *row)
{
    return text_starts_with(row->name, "MPI_COMM_");
}

/* Whether both are in one and the same collective. */
bool waits_are_joint(const struct wait *a, const struct wait *b);

#endif
