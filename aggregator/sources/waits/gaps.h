/* Why a step's wait states may be partial. */
#ifndef SOURCES_WAITS_GAPS_H
#define SOURCES_WAITS_GAPS_H

#include "sources/waits/tables.h"

/* Places in waits_gaps. */
enum {
    GAP_WAITS_PARTIAL,
};

#endif
