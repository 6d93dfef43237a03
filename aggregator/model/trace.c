#include "model/trace.h"

static const char *const track_labels[] = {
    [TRACK_THREAD] = "thread", [TRACK_DETACHED] = "detached", [TRACK_STREAM] = "stream", NULL};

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
