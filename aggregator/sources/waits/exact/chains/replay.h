/* Replays all histories of a phase forwards in time. That gives its length with no transfers, and
 * explains each wait by what the two ranks had done since they last met. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_REPLAY_H
#define SOURCES_WAITS_EXACT_CHAINS_REPLAY_H

#include "crew/conference.h"
#include "sources/waits/exact/chains/history.h"

struct ns_range {
    int64_t from, to;
};

/* One wait, as a link of a chain. The links form trees, in which a link's parent is the late rank's
 * previous one. The first links are the roots, one for each history, and stand for its first call.
 */
struct link {
    int64_t parent, depth;
    int64_t jump, jump_depth; /* an ancestor, so placed that any other is found in few steps */
    int32_t waiter, late;     /* indices of histories */
    int64_t end_ns;           /* when the late rank entered its side */
    uint64_t site;
    struct ns_range wait; /* in the sum of the waiter's waits */

    /* Since they last met, in each one's sums. */
    struct ns_range waiter_work, late_work, late_waits;
    /* The parts of the wait that the late rank's work and its waits explain, and the part of the
     * first in which it had its turn. */
    int64_t own_ns, passed_ns, turn_ns;
};

struct replayed {
    int64_t links; /* in this process's file. Each comes after all that it can be put down to */
    int64_t ideal_ns;
};

/* Returns false if the merge has been given up, or a file has failed. */
bool replay(struct conference *conference, const char *folder, struct histories *histories,
            struct pages *links, struct replayed *replayed);

#endif
