/* The process's trace in the spool: shares its blocks out among buffers, and adds slots to those.
 * It keeps no descriptor open. Nothing here changes errno while the process is locked. */
#ifndef CORE_TRACE_FILE_H
#define CORE_TRACE_FILE_H

#include "journal/trace_layout.h"

#include <stdbool.h>

/* The private side of a buffer. Start it as zeros; one thread at a time may use it. */
struct trace_writer {
    /* The next half of a slot. On a block's edge, or NULL, when there is no room: one word says
     * both where and whether, so that a signal handler cannot leave them at odds. */
    uint64_t *next;
    /* An event can be a SLOT_SHORT if it ends within this span from the base. */
    int64_t short_base;
    uint64_t short_span;

    struct trace_buffer *buffer; /* NULL until the first slot */
    uint32_t *link;              /* in its last block */
    enum buffer_kind kind;
    uint32_t blocks, spares_used;
    uint32_t thread;
    int32_t tid; /* as the buffer has it */
    bool got_no_buffer, is_busy;
    struct trace_slot *launch; /* the latest slot, if that is a SLOT_LAUNCH */
    uint64_t number, number_before;
};

/* NULL unless this process is being traced. */
extern struct trace_header *trace_header __attribute__((visibility("hidden")));

/* Creates the file for the process's new journal, or leaves none. The process is locked. */
void trace_file_create(void);

/* For the child of a fork. */
void trace_file_disown(void);

static inline bool trace_slot_is_free(const uint64_t *next)
{
    return (uintptr_t)next % TRACE_BLOCK_BYTES != 0;
}

static inline void trace_slot_fill(struct trace_slot *slot, int64_t time, uint64_t bits)
{
    slot->time = time;
    __atomic_store_n(&slot->bits, bits, __ATOMIC_RELEASE);
}

static inline bool trace_writer_is_full(const struct trace_writer *writer)
{
    return writer->buffer ? writer->buffer->is_full : writer->got_no_buffer;
}

/* Gives the writer another block, or else marks it as full from `now`. The process is locked. */
void trace_writer_grow(struct trace_writer *writer, int64_t now);

#endif
