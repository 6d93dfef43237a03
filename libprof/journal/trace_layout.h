/* The layout of a process's trace in the spool, shared by its writer and by the sealer.
 *
 * The file is an array of blocks, of which the first is the header. A buffer is a chain of blocks
 * that one writer fills with slots. Like the journal it is valid between any two stores: a slot
 * gets its kind last, and a block is filled in before anything points to it. */
#ifndef JOURNAL_TRACE_LAYOUT_H
#define JOURNAL_TRACE_LAYOUT_H

#include "journal/layout.h"
#include "journal/system.h"

#include <string.h>

#define TRACE_MAGIC UINT64_C(0x54464f5250424f4a) /* "JOBPROFT" */

enum {
    TRACE_NAME_BYTES = 40,
    TRACE_BLOCK_BYTES = 4096,
    TRACE_LEAST_BYTES = 256 << 10,
    TRACE_USUAL_BYTES = 8 << 20,
    TRACE_MAX_BYTES = 1 << 30,

    SLOT_KIND_BITS = 3,
    SLOT_RECORD_BITS = 22,
    SLOT_VALUE_BITS = 64 - SLOT_KIND_BITS - SLOT_RECORD_BITS,
    SLOT_STEP_BITS = 16,
    SHORT_DURATION_BITS = 17,
    SHORT_SINCE_BITS = SLOT_VALUE_BITS - SHORT_DURATION_BITS,
};
_Static_assert(JOURNAL_MAX_BYTES / JOURNAL_ALIGN <= 1 << SLOT_RECORD_BITS, "a record fits a slot");

/* The file's name, from the journal's `pid` and `start_monotonic_ns`, since an exec keeps the
 * first. Returns `name`. Safe in a signal handler. */
static inline char *trace_name(char name[TRACE_NAME_BYTES], int32_t pid, int64_t start_ns)
{
    char *end = stpcpy(append_number(name, (uint32_t)pid), "-");
    memcpy(append_number(end, (uint64_t)start_ns), ".trace", sizeof ".trace");
    return name;
}

/* An event is written when it ends. Its record is a node of the journal, and its times are recorded
 * ticks; or else it is a GPU's totals, and they are on CLOCK_MONOTONIC. */
enum slot_kind {
    SLOT_EMPTY,
    SLOT_EVENT,  /* `time` is the end, and the value the duration */
    SLOT_LONG,   /* `time` is the duration of the next event, which the value cannot hold */
    SLOT_LAUNCH, /* the value is a launch's number, and belongs to the next event of the record */
    /* A launch and its event in one. The lowest bits of `time` are the signed step from the last
     * launch's number in this buffer, and the others the end, counted from the journal's start. */
    SLOT_LINKED,
    SLOT_THREAD, /* the value is the id of the thread that has the buffer from here on */
    /* `time` and one more figure. Of a clock: ticks, and CLOCK_MONOTONIC. Of a pause: the recorded
     * time at which it stood, and the sum of all pauses once it was over. */
    SLOT_PAIR,
    /* Fresh pages are most of the cost of tracing, so a short event takes half a slot, and `time`
     * is 0 or the bits of another. The value's lowest bits are the duration, and the others the
     * end, counted from that of the last event that had a whole slot. */
    SLOT_SHORT,
};

struct trace_slot {
    uint64_t bits; /* from the lowest: the kind, the record and a value */
    int64_t time;
};

static inline uint64_t slot_bits(enum slot_kind kind, uint32_t offset, uint64_t value)
{
    return (value << SLOT_RECORD_BITS | offset / JOURNAL_ALIGN) << SLOT_KIND_BITS | kind;
}

static inline unsigned slot_kind(uint64_t bits)
{
    return bits & ((1U << SLOT_KIND_BITS) - 1);
}

static inline uint32_t slot_record(uint64_t bits)
{
    return (bits >> SLOT_KIND_BITS & ((1U << SLOT_RECORD_BITS) - 1)) * JOURNAL_ALIGN;
}

static inline uint64_t slot_value(uint64_t bits)
{
    return bits >> (SLOT_KIND_BITS + SLOT_RECORD_BITS);
}

static inline int64_t slot_second(uint64_t bits)
{
    return (int64_t)(bits >> SLOT_KIND_BITS);
}

struct trace_block {
    uint32_t next; /* a later block, or 0 */
    uint32_t unused[3];
    struct trace_slot slots[TRACE_BLOCK_BYTES / sizeof(struct trace_slot) - 1];
};

/* The first block of a buffer. */
struct trace_buffer {
    uint32_t next;
    uint32_t thread;       /* a record of the journal, if the buffer is a thread's */
    uint32_t older_thread; /* the buffer of another, in an earlier block; or 0 */
    uint32_t is_full;
    int64_t full_at;
    uint64_t dropped;
    /* These come last: events that began before it was full, and ended after. */
    struct trace_slot spare[TRACE_BLOCK_BYTES / sizeof(struct trace_slot) - 2];
};

_Static_assert(sizeof(struct trace_block) == TRACE_BLOCK_BYTES, "blocks lie back to back");
_Static_assert(sizeof(struct trace_buffer) == TRACE_BLOCK_BYTES, "a buffer begins with a block");

enum buffer_kind {
    BUFFER_THREAD,
    BUFFER_DETACHED,
    BUFFER_GPU,
    BUFFER_CLOCK,
    BUFFER_PAUSES,
    /* A thread's, of SLOT_PAIRs: CLOCK_MONOTONIC, and a frame with the sample's periods above it.
     */
    BUFFER_SAMPLES,
    BUFFER_EXCHANGES, /* a thread's, of the entries of exchange_layout.h in place of slots */
    BUFFER_KIND_COUNT
};

struct trace_header {
    uint64_t magic;
    int64_t unix_offset_ns; /* CLOCK_REALTIME less CLOCK_MONOTONIC, at the start */
    /* The recorded time of the first pause that found no room, or 0. No later time is known. */
    int64_t lost_pause;
    uint64_t unbuffered;              /* events of threads and ranges that got no buffer */
    uint32_t buffers[BUFFER_SAMPLES]; /* the latest of each kind, or 0 */
    uint32_t short_of_room;           /* the system had less to give than the limit */
    uint32_t sample_buffer;           /* apart, as traces outlive an upgrade */
    uint32_t exchange_buffer;
    /* The recorded time of the first exchange that found no room or no memory, or 0. */
    int64_t lost_exchange;
};

static inline uint32_t *trace_latest_buffer(struct trace_header *header, enum buffer_kind kind)
{
    return kind == BUFFER_SAMPLES     ? &header->sample_buffer
           : kind == BUFFER_EXCHANGES ? &header->exchange_buffer
                                      : &header->buffers[kind];
}

#endif
