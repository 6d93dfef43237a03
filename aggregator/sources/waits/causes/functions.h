/* Names the functions in which a late rank spent longer than its waiters. One wait has too few
 * samples to tell, so all for one rank, site, region and part are taken together. */
#ifndef SOURCES_WAITS_CAUSES_FUNCTIONS_H
#define SOURCES_WAITS_CAUSES_FUNCTIONS_H

#include "sources/waits/causes/relay.h"

struct function_key {
    int64_t rank, region, doing;
    uint64_t waited_at; /* by those that waited for the rank itself */
};

struct function_share {
    struct function_key key;
    const char *function; /* it lies in the links */
    int64_t parts;        /* of FUNCTION_WHOLE; those of one key add up to no more */
};

enum {
    FUNCTION_WHOLE = 1 << 20
};

/* Returns a table of function_share. It has none for time whose function is in doubt. */
struct table functions_find(const struct relay *relay);

/* Returns the first of that key, and how many follow each other. */
const struct function_share *functions_of(const struct table *shares,
                                          const struct function_key *key, size_t *count);

#endif
