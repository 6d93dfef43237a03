/* Joins links into chains, and finds how much of each wait is the late rank's own doing. */
#ifndef SOURCES_WAITS_CAUSES_RELAY_H
#define SOURCES_WAITS_CAUSES_RELAY_H

#include "sources/waits/causes/links.h"

#define NO_LINK UINT32_MAX

/* Of a link's wait_ns. What is in none of the three has no known cause. */
struct judgement {
    int64_t own_ns, passed_ns, transfer_ns;
    int64_t in_turn_ns; /* a part of own_ns */
    /* The late rank's work is to be compared with none of the waiter's. */
    bool is_alone;
    /* The late rank last waited for this very waiter, so only their recent work counts. */
    bool have_just_met;
    /* The wait that released the late rank, and the sum of own_ns and transfer_ns from this link
     * back along all such. */
    uint32_t release;
    int64_t chain_ns;
    /* If passed_ns is all the doing of the chain since the waiter's own message: the link that
     * waited for that. Else NO_LINK. */
    uint32_t round;
};

struct relay {
    const struct links *links;
    struct judgement *judgements; /* for each link */
    uint32_t *by_waiter;          /* the links, in the order of their waiters and then their own */
};

/* The links have been settled, and must outlast the chains. */
struct relay relay_find(const struct links *links);
void relay_destroy(struct relay *relay);

/* What later links have handed to one: time, which is explained as its own wait is; and how many
 * times over its own_ns and transfer_ns are to count, and those of all before it in its chain. */
struct received {
    int64_t ns;
    int64_t times; /* in fixed point */
};

/* A link's own_ns or transfer_ns for all that it has received, but no more than INT64_MAX. */
int64_t relay_received_part(const struct relay *relay, size_t index, int64_t part_ns,
                            const struct received *received);

/* Hands on the passed part of `direct_ns` and of what the link has received to earlier links, and
 * leaves it with nothing. `received` has one for each link. */
void relay_pass_on(const struct relay *relay, size_t index, int64_t direct_ns,
                   struct received *received);

#endif
