/* How a trace lies in its rank's group. docs/trace.md describes each dataset. */
#ifndef STORE_TRACE_FORMAT_H
#define STORE_TRACE_FORMAT_H

#include "model/table.h"

#include <hdf5.h>

#define TRACKS_DATASET "trace_tracks"
#define EVENTS_DATASET "trace_events"
#define FLOWS_DATASET "trace_flows"
#define LONG_DATASET "trace_long"
#define CLOCK_DATASET "trace_clock"
#define EXCHANGES_DATASET "trace_exchanges"
#define EXTENT_DATASET "trace_exchange_extent"
#define COMMUNICATORS_DATASET "trace_communicators"
#define NEIGHBOURS_DATASET "trace_neighbours"

/* In place of a duration: the event has a `long_row`. */
#define SEE_LONG_ROW UINT32_MAX

enum {
    CHUNK_EVENTS = 8192
};

struct stored_event {
    int64_t begin_unix_ns;
    uint32_t duration_ns, node;
};

/* An event that was cut, or lasted for more than four seconds. Rows are in the events' order. */
struct long_row {
    int64_t event, duration_ns, is_cut;
};

extern const struct schema long_schema;

/* Release it. */
hid_t stored_event_type(void);

/* Creates an empty dataset that can be extended, with checksums. Release it. */
hid_t create_growing(hid_t group, const char *name, hid_t type, hsize_t chunk_rows);

/* Returns -1 if the dataset is absent. */
int64_t rows_in(hid_t dataset);

/* Opens the group that has a rank's trace, or leaves it negative if the rank needs none. Returns
 * false if the file is damaged. */
bool open_trace_group(hid_t file, int64_t rank, hid_t *group);

#endif
