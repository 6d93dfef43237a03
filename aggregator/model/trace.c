#include "model/trace.h"

#include "model/rows.h"

const struct gap *const trace_gaps[TRACE_GAP_COUNT] = {
    [TRACE_OVER_LIMIT] = &gap_trace_over_limit,
    [TRACE_WITHOUT_ROOM] = &gap_trace_without_room,
    [TRACE_UNSEALED] = &gap_trace_unsealed,
    [TRACE_NO_BUFFER] = &gap_trace_no_buffer,
    [TRACE_DAMAGED] = &gap_trace_damaged,
    [TRACE_UNSAVED] = &gap_trace_unsaved,
    [TRACE_LACKS_MESSAGES] = &gap_trace_lacks_messages,
};

static const char *const track_labels[] = {[TRACK_THREAD] = "thread",
                                           [TRACK_DETACHED] = "detached",
                                           [TRACK_STREAM] = "stream",
                                           [TRACK_SAMPLES] = "samples",
                                           NULL};

static const struct column track_columns[] = {
    {"kind", COLUMN_LABEL, offsetof(struct track_row, kind), NULL, 0, track_labels},
    INTEGER_COLUMN(struct track_row, pid, NULL),
    INTEGER_COLUMN(struct track_row, tid, NULL),
    TEXT_COLUMN(struct track_row, backend),
    INTEGER_COLUMN(struct track_row, device, NULL),
    INTEGER_COLUMN(struct track_row, stream, NULL),
    INTEGER_COLUMN(struct track_row, events, NULL),
    INTEGER_COLUMN(struct track_row, dropped, NULL),
    INTEGER_COLUMN(struct track_row, full_unix_ns, "ns"),
};
const struct schema track_schema = SCHEMA_OF(struct track_row, track_columns);

static const struct column clock_columns[] = {
    INTEGER_COLUMN(struct trace_clock_row, synchronized, NULL),
    INTEGER_COLUMN(struct trace_clock_row, estimated_error_ns, "ns"),
    INTEGER_COLUMN(struct trace_clock_row, most_error_ns, "ns"),
};
const struct schema trace_clock_schema = SCHEMA_OF(struct trace_clock_row, clock_columns);
