/* The one clock on which the ranks of a node can be compared without a trace. */
#ifndef SEAL_NODE_CLOCK_H
#define SEAL_NODE_CLOCK_H

#include "seal/journal/tables.h"

/* Processes with the same number have the same clock. */
uint64_t sealed_clock(const struct sealed_process *process);

/* The real time of a reading of ticks_read, from which no pause has been taken. */
int64_t sealed_unix_ns(const struct sealed_process *process, int64_t ticks);

#endif
