/* Traces in rank and node files. They can be large, so they are read a block at a time. */
#ifndef STORE_TRACE_READER_H
#define STORE_TRACE_READER_H

#include "model/trace.h"
#include "util/error.h"

struct trace_reader;

/* Opens the trace of `rank` in a file that store_read has accepted, and appends its tracks to
 * `tracks`: none if the rank was not traced. Returns NULL on failure. */
struct trace_reader *trace_open(const char *path, int64_t rank, struct table *tracks,
                                struct error *error);

/* Reads `count` events from the `first`, counted over all tracks. The file may be damaged, so the
 * caller checks each `node`, and relies on no order or range for safety. */
int trace_read(struct trace_reader *reader, int64_t first, size_t count, struct trace_event *events,
               struct error *error);

/* Events that last this long have an index, so a reader need not search for them. */
#define TRACE_LONG_NS INT64_C(0xffffffff)

/* Returns the first event from `first` on that may be a long one, or INT64_MAX. */
int64_t trace_next_long(const struct trace_reader *reader, int64_t first);

/* Says that the clock was not synchronized if the rank was not traced. */
struct trace_clock_row trace_clock_of(const struct trace_reader *reader);

/* Accepts NULL. */
void trace_close(struct trace_reader *reader);

#endif
