/* No chain leads back past a collective in which all ranks met. So a run is cut into phases at some
 * of those, and the phases are replayed apart. The cuts do not depend on the crew. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_PHASES_H
#define SOURCES_WAITS_EXACT_CHAINS_PHASES_H

#include "sources/waits/exact/chains/history.h"

enum {
    MOST_PHASES = 64
};

struct phases {
    int64_t count;
    /* When the last rank entered the collective with which each begins; 0 for the first. */
    int64_t begin_ns[MOST_PHASES];
};

void phases_find(struct histories *histories, struct phases *phases);

/* Returns the histories of one phase, from its own collective to that of the next. Free them. */
struct history *phase_histories(struct histories *histories, const struct phases *phases,
                                int64_t phase);

#endif
