#include "model/trace.h"

#include "model/rows.h"

#include <string.h>

const char *const trace_gap_sentences[TRACE_GAP_COUNT] = {
    [TRACE_OVER_LIMIT] = "the trace was full, so it lacks a later event, which the totals do have; "
                         "raise limits.trace, or leave calls or regions out",
    [TRACE_WITHOUT_ROOM] = "the trace lacks a later event, as the spool's file system or the "
                           "process's limit on file size or address space left less room than "
                           "limits.trace",
    [TRACE_UNSEALED] = "the trace lacks an event, as sealing ran out of time or memory; lower "
                       "limits.trace, or trace fewer costly_ranks",
    [TRACE_NO_BUFFER] = "a process has no trace, as the spool had no room for it",
    [TRACE_DAMAGED] = "the trace was damaged, and some events were left out",
    [TRACE_UNSAVED] = "the trace had not been saved: sealing was still at work, or had run out of "
                      "time or of space",
};

size_t trace_gap_count(const struct table *warnings, enum trace_gap gap)
{
    size_t count = 0;
    FOR_EACH_ROW (const struct warning_row, warning, warnings)
        count += strcmp(warning->text, trace_gap_sentences[gap]) == 0;
    return count;
}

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
