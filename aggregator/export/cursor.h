/* Reads those events of a track that lie in a range of time, a block at a time, and makes them safe
 * to use: in order, clipped to the range, and with a node that the tree has. */
#ifndef EXPORT_CURSOR_H
#define EXPORT_CURSOR_H

#include "export/writer.h"
#include "sources/waits/clocks/clocks.h"
#include "store/trace/reader.h"

enum {
    CURSOR_BLOCK_EVENTS = 8192
};

/* Set the first group of fields, and call cursor_start for each track. */
struct cursor {
    struct trace_reader *reader;
    struct time_range range;
    const struct clock_map *map; /* from the rank's clock to the range's */
    struct label *labels;        /* one for each node */
    size_t label_count;
    struct label *file_labels; /* for the events that are calls on files */
    size_t file_label_count;
    struct error *error;

    bool has_failed;          /* the reader has, and every track ends at once from then on */
    int64_t invalid;          /* how many of the track's events were left out as impossible */
    int64_t begin_ns, end_ns; /* of the latest slice, before it was clipped */
    int64_t next, end, previous_ns;
    int64_t near; /* of the events before this one, only long ones can reach the range */
    size_t used, held;
    struct trace_event block[CURSOR_BLOCK_EVENTS];
};

void cursor_start(struct cursor *cursor, int64_t first, int64_t count);

/* Gives the next event as a slice with no arrows, and its flow. Returns false after the last. */
bool cursor_next(struct cursor *cursor, struct slice *slice, uint64_t *flow);

#endif
