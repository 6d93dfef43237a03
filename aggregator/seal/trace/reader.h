/* Reads the trace that a process left in the spool. As with a journal, nothing in it is trusted:
 * no block is read twice, so the work is bounded by the file's size. */
#ifndef SEAL_TRACE_READER_H
#define SEAL_TRACE_READER_H

#include "journal/trace_layout.h"
#include "model/table.h"

struct spooled_trace {
    struct trace_header header;
    int fd;
    uint32_t blocks;
    bool *was_read;
    bool damaged;
};

/* Returns false if the journal has no trace. Close it either way. */
bool spooled_open(struct spooled_trace *trace, const char *spool,
                  const struct journal_header *journal);
void spooled_close(struct spooled_trace *trace);

struct spooled_buffer {
    struct spooled_trace *trace;
    struct trace_buffer head;
    struct trace_block block;
    uint32_t next;
    bool gave_spare;
};

/* Starts on the buffer that begins with `block`. Returns false, leaving one that is empty, if that
 * is 0 or cannot be read. */
bool spooled_buffer_open(struct spooled_buffer *buffer, struct spooled_trace *trace,
                         uint32_t block);

/* Points to the buffer's next slots, and returns how many there are: 0 at its end. */
size_t spooled_buffer_next(struct spooled_buffer *buffer, const struct trace_slot **slots);

struct pair {
    int64_t first, second;
};

extern const struct schema pair_schema;

int pair_compare(const void *first, const void *second);

/* Appends the SLOT_PAIRs of a buffer. Neither figure is negative or above MOST_TIME. */
void spooled_read_pairs(struct spooled_trace *trace, enum buffer_kind kind, struct table *pairs);

/* Any time or duration that the sealer handles; a few of them can be added without overflow. */
#define MOST_TIME (INT64_C(1) << 60)

static inline int64_t bounded_time(int64_t time)
{
    return time < 0 ? 0 : time > MOST_TIME ? MOST_TIME : time;
}

#endif
