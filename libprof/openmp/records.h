/* The journal's records of OpenMP teams. */
#ifndef OPENMP_RECORDS_H
#define OPENMP_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_TEAM_MEMBER = 11,
};

/* One thread's part in an outermost OpenMP parallel region, during one phase. Both times are kept
 * as a node's is, so each is negative just while it runs. */
struct journal_team_member {
    struct journal_record record;
    uint32_t region;
    uint32_t number, threads; /* in its team, and of it; each size has records of its own */
    uint32_t phase;
    uint64_t calls;
    int64_t busy_ticks;   /* outside barriers and waits for tasks */
    int64_t region_ticks; /* kept by thread 0 alone */
};

#endif
