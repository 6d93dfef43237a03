/* Writes a rank's trace into its group, a chunk at a time. store_commit reports any failure. */
#ifndef STORE_TRACE_WRITER_H
#define STORE_TRACE_WRITER_H

#include "model/trace.h"
#include "store/file.h"

struct trace_store;

struct trace_store *trace_store_create(struct store_writer *writer, int64_t rank);

/* Appends events, whose flows fit 32 bits. */
void trace_store_add(struct trace_store *store, const struct trace_event *events, size_t count);

/* Writes the rest, and frees the store. The tracks' events add up to those that were given. */
void trace_store_finish(struct trace_store *store, const struct table *tracks,
                        struct trace_clock_row clock);

#endif
