/* A traced step's matched messages and its aligned clocks, for an export. */
#ifndef EXPORT_MATCHES_H
#define EXPORT_MATCHES_H

#include "export/format.h"
#include "merge/conference.h"
#include "sources/waits/clocks/clocks.h"
#include "sources/waits/exact/matching.h"

struct step_matches {
    struct matching *matching; /* NULL if there are none */
    /* Add it to an aligned time, and the step's first rank starts just when it did by its own. */
    int64_t anchor_ns;
    bool is_narrowed; /* the step is large, so only the files of the wanted ranks were read */

    const struct profile *step;
    struct rank_files files;
    struct held_conference held;
};

/* `matches` must stay where it is until it is closed. */
void step_matches_open(struct step_matches *matches, const struct export_request *request,
                       const struct profile *step);
void step_matches_close(struct step_matches *matches);

/* For clock_map_ns. */
const struct clock_map *step_matches_map(const struct step_matches *matches,
                                         const struct rank_row *rank);

/* Whether communication links the rank's clock to that of the first rank that was matched. */
bool step_matches_align(const struct step_matches *matches, const struct rank_row *rank);

/* Says on stderr how far clocks were moved, if any was. */
void step_matches_tell_clocks(const struct step_matches *matches);

/* Says that, and what the timeline lacks for want of matches. */
void step_matches_tell(const struct step_matches *matches);

#endif
