/* Joins links into chains, and finds how much of each wait is the late rank's own doing. */
#ifndef SOURCES_WAITS_CAUSES_RELAY_H
#define SOURCES_WAITS_CAUSES_RELAY_H

#include "sources/waits/causes/links.h"

/* Of a link's wait_ns. What is in none of the three has no known cause. */
struct judgement {
    int64_t own_ns, passed_ns, transfer_ns;
    int64_t in_turn_ns; /* a part of own_ns */
    /* The late rank's work is to be compared with none of the waiter's. */
    bool is_alone;
};

struct relay {
    const struct links *links;
    struct judgement *judgements; /* for each link */
    uint32_t *by_waiter;          /* the links, in the order of their waiters and then their own */
};

/* The links have been settled, and must outlast the chains. */
struct relay relay_find(const struct links *links);
void relay_destroy(struct relay *relay);

/* Hands `ns` of a link on to the late rank's own waits, which are earlier links, by adding to their
 * `received`. */
void relay_pass_on(const struct relay *relay, size_t index, int64_t ns, int64_t *received);

#endif
