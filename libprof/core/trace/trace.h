/* The `trace` feature: every visit and GPU operation, in bounded buffers. A full buffer keeps its
 * beginning and counts the rest. Every function does nothing unless the process is being traced,
 * and none changes errno. */
#ifndef CORE_TRACE_TRACE_H
#define CORE_TRACE_TRACE_H

#include "core/thread.h"

static inline bool trace_is_on(void)
{
    return __builtin_expect(trace_header != NULL, 0);
}

/* Starts the trace of a new journal. The process is locked. */
void trace_start(void);

/* Says that a new thread has this state, which may have been another's. */
void trace_thread_begins(struct thread *thread);

/* Records the calling thread's visit to `node`, which ends at `end`. Ask trace_is_on first. */
void trace_visit(const struct journal_node *node, int64_t end);

/* The same for a call that is no node, and that some source's record describes. */
void trace_event(uint32_t record, int64_t begin, int64_t end);

/* Records a visit that belongs to no thread. The process is locked. */
void trace_detached(const struct journal_node *node, int64_t begin, int64_t end);

/* Links the calling thread's innermost open visit to the operations with this launch's number. */
void trace_launch(uint64_t number);

/* Records an operation of a record of totals; `number` may be 0. Callers take turns. */
void trace_gpu(uint32_t totals, uint64_t number, int64_t begin_ns, int64_t end_ns);

/* Records a sample that has just been taken, in its signal handler. Ask trace_is_on first. */
void trace_sample(struct trace_writer *writer, int32_t tid, uint32_t frame, uint32_t periods);

/* Returns `bytes` of zeros in one block of a thread's own buffer, or NULL if that is full. `bytes`
 * is a multiple of 8. */
void *trace_reserve_in_next_block(struct trace_writer *writer, size_t bytes);

static inline void *trace_reserve(struct trace_writer *writer, size_t bytes)
{
    uint64_t *at = writer->next;
    if (__builtin_expect((0 - (uintptr_t)at) % TRACE_BLOCK_BYTES < bytes, 0))
        return trace_reserve_in_next_block(writer, bytes);
    writer->next = at + bytes / sizeof *at;
    return at;
}

/* Call it before a pause ends: recorded time stood at `stood_at`, and all pauses add up to `total`.
 * The process is locked. */
void trace_resume(int64_t stood_at, int64_t total);

#endif
