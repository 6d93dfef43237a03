/* Goes back through the links, and so follows each wait along its chain to the work that began it,
 * and the critical path from the end of the phase to its start. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_COSTS_H
#define SOURCES_WAITS_EXACT_CHAINS_COSTS_H

#include "sources/waits/exact/chains/replay.h"

enum charge_kind {
    CHARGE_END,
    CHARGE_DELAY,
    CHARGE_PATH,
};

/* Something to be put down to a part of a rank's history. */
struct charge {
    int64_t kind;
    int32_t late, waiter; /* indices of histories */
    /* A delay's are in the sums of each one's work. The path has only the first, as times. */
    struct ns_range late_range, waiter_range;
    uint64_t site;
    int64_t caused_ns, passed_on_ns, in_turn_ns;
};

/* Writes the charges into `charges`, each in the file of the process that has the late rank.
 * The path goes back to `path_from_ns`, unless that is NOT_KNOWN. Returns false if the merge has
 * been given up. */
bool costs_charge(struct conference *conference, struct histories *histories, struct pages *links,
                  int64_t link_count, int64_t path_from_ns, struct pages *charges);

#endif
