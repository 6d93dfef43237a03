/* What the processes tell each other while they match. Each exchange is *offered* to the process
 * that its key leads to, which so gets all sides of a message or a collective, and *answers* each.
 */
#ifndef SOURCES_WAITS_EXACT_OFFERS_H
#define SOURCES_WAITS_EXACT_OFFERS_H

#include <stdbool.h>
#include <stdint.h>

enum offer_role {
    OFFER_SEND,
    OFFER_RECEIVE,
    OFFER_PROBE,
    /* In a neighbourhood collective, a member offers itself once as a source, and once more for
     * each source that it has, under that one's key. */
    OFFER_SOURCE,
    OFFER_TARGET,
    /* A member of a collective, by the way in which its data flow. */
    OFFER_AMONG_ALL,
    OFFER_FROM_ROOT,
    OFFER_TO_ROOT,
    OFFER_UPWARDS,
};

enum {
    /* It may end without the members that it gets data from, as it may get none. */
    OFFER_MAY_LEAVE = 1,
    OFFER_NEVER_WAITS = 2,
    OFFER_IS_CUT = 4,
    OFFER_IS_ROOT = 8,
    OFFER_BETWEEN_GROUPS = 16, /* on an intercommunicator */
    OFFER_IN_SECOND_GROUP = 32,
    OFFER_IS_ALONE = 64,        /* its call completed no other exchange */
    OFFER_IS_SYNCHRONOUS = 128, /* a send that needs its receive */
};

struct offer {
    uint64_t key;
    int64_t posted_ns, begin_ns, end_ns; /* on the rank's own clock */
    int64_t away_ns; /* before `begin_ns`: how long it had been posted, with its rank outside MPI */
    int64_t exchange; /* its place in the rank's stream */
    int64_t bytes;    /* or NOT_KNOWN */
    union {
        int32_t rank;   /* on its way */
        int32_t traced; /* once it has arrived: the rank's row among the matched_rank */
    };
    uint32_t position; /* of a member; between groups, a number that its whole group has */
    uint32_t members;
    uint8_t role, flags;
};

/* An exchange needs one, or one for each of its sources. */
struct answer {
    uint64_t row; /* in the file of the process that has the rank */
    int64_t partner_posted_ns, partner_exchange;
    /* Up to when it may have waited for somebody else than the partner. */
    int64_t doubt_until_ns;
    int32_t partner;
    uint8_t wait_kind; /* if the partner came late; WAIT_NONE if it was not waited for anyway */
    uint8_t flags;     /* of a struct matched */
};

#endif
