/* Puts a track's events into the order that model/trace.h promises. */
#ifndef SEAL_TRACE_ORDER_H
#define SEAL_TRACE_ORDER_H

#include "model/trace.h"

/* For events in any order, which may overlap. */
void order_by_begin(struct trace_event *events, size_t count);

/* For a thread's events, in the order in which they ended. That takes linear time. Any other order
 * is mended too, and an event that outlasts the one in which it began is shortened. Times may tie,
 * and `depths`, which each `node` indexes, then tells which event lay inside which. */
void order_nested(struct trace_event *events, size_t count, const uint8_t *depths);

#endif
