/* The journal's records of calls of sched_yield. */
#ifndef YIELDS_RECORDS_H
#define YIELDS_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_YIELDS = 200
};

/* How often one thread yielded in one region. */
struct journal_yields {
    struct journal_record record;
    uint32_t region; /* a node, or 0 outside all regions */
    uint64_t calls;
};

#endif
