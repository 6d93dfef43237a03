/* A rank's trace: its tracks, and the events of each. docs/trace.md describes the clock. */
#ifndef MODEL_TRACE_H
#define MODEL_TRACE_H

#include "model/gaps.h"
#include "model/table.h"

enum track_kind {
    TRACK_THREAD,   /* events nest */
    TRACK_DETACHED, /* ranges and calls that may end on any thread; events may overlap */
    TRACK_STREAM,   /* a GPU's stream or queue; events may overlap */
    TRACK_SAMPLES,  /* a thread's call paths; events nest, and each `node` is a row of those */
};

/* A track's events lie together, in the order of the tracks. */
struct track_row {
    int64_t kind;
    int64_t pid, tid;    /* `tid` is NOT_KNOWN but for a thread and its samples */
    const char *backend; /* these three are for a stream; else "" and NOT_KNOWN */
    int64_t device, stream;
    int64_t events;
    int64_t dropped;      /* events that came after its buffer was full */
    int64_t full_unix_ns; /* when that was, or NOT_KNOWN */
};

#define FILE_CALL_EVENT (UINT32_C(1) << 31)

/* Within a track, events are sorted by `begin_unix_ns`, and one comes before those inside it. */
struct trace_event {
    int64_t begin_unix_ns, duration_ns;
    /* 0, or a number that a host event shares with the GPU operations that it launched. No other
     * host event of the rank has it. */
    uint64_t flow;
    /* A row of the rank's own tree, which gives the name and kind. With FILE_CALL_EVENT, the rest
     * is a row of its names of calls on files. */
    uint32_t node;
    /* It had not ended when its process did. An instant has neither length nor this. */
    uint32_t is_cut;
};

/* What the node's kernel said of its real-time clock when the trace was sealed. */
struct trace_clock_row {
    int64_t synchronized; /* by NTP or PTP; if not, the errors are NOT_KNOWN */
    int64_t estimated_error_ns, most_error_ns;
};

/* Why a rank's trace lacks something. */
enum trace_gap {
    TRACE_OVER_LIMIT,
    TRACE_WITHOUT_ROOM,
    TRACE_UNSEALED,
    TRACE_NO_BUFFER,
    TRACE_DAMAGED,
    TRACE_UNSAVED,
    TRACE_LACKS_MESSAGES,
    TRACE_GAP_COUNT,
};
extern const struct gap *const trace_gaps[TRACE_GAP_COUNT];

extern const struct schema track_schema, trace_clock_schema;

#endif
