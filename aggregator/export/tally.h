/* What became of each rank of a step that was exported, and the sentences that name the gaps. */
#ifndef EXPORT_TALLY_H
#define EXPORT_TALLY_H

#include "export/rank.h"

/* A rank can have several. */
enum rank_fate {
    FATE_WANTED = 1 << 0,
    FATE_FOUND = 1 << 1,
    FATE_TRACED = 1 << 2,
    FATE_DAMAGED = 1 << 3,
    FATE_WRITTEN = 1 << 4,
    FATE_FULL = 1 << 5,
    FATE_CUT = 1 << 6,
    FATE_ADRIFT = 1 << 7,
    FATE_GAP = 1 << 8, /* shifted further by a trace_gap */
    FATE_LOST = FATE_GAP << TRACE_NO_BUFFER | FATE_GAP << TRACE_DAMAGED | FATE_GAP << TRACE_UNSAVED,
};

struct tally {
    int64_t ranks;
    uint16_t *fates; /* of each rank */
    struct rank_outcome total;
};

/* `wanted` is a list of journal/filters.h. */
void tally_init(struct tally *tally, int64_t ranks, const char *wanted);
void tally_destroy(struct tally *tally);

void tally_add(struct tally *tally, int64_t rank, const struct rank_outcome *outcome,
               bool is_damaged);

int64_t tally_count(const struct tally *tally, enum rank_fate fate);

/* Says on stderr what the step's part of the timeline lacks. */
void tally_tell(const struct tally *tally, const struct profile *step);

#endif
