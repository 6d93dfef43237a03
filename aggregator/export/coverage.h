/* What became of each rank of a step that was exported, and the sentences that name the gaps. */
#ifndef EXPORT_COVERAGE_H
#define EXPORT_COVERAGE_H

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

struct coverage {
    int64_t ranks;
    uint16_t *fates; /* of each rank */
    struct rank_outcome total;
};

/* `wanted` is a list of journal/filters.h. */
void coverage_init(struct coverage *coverage, int64_t ranks, const char *wanted);
void coverage_destroy(struct coverage *coverage);

/* For a lone file, since the ranks that it lacks are not missing. */
void coverage_want_only_own(struct coverage *coverage, const struct profile *step);

void coverage_add(struct coverage *coverage, int64_t rank, const struct rank_outcome *outcome,
                  bool is_damaged);

int64_t coverage_count(const struct coverage *coverage, enum rank_fate fate);

/* Says on stderr what the step's part of the timeline lacks. */
void coverage_tell(const struct coverage *coverage, const struct profile *step);

#endif
