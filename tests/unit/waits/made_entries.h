/* Writes entries of exchanges into this process's trace, as its MPI wrappers would. */
#ifndef MADE_ENTRIES_H
#define MADE_ENTRIES_H

#include "core/process.h"
#include "core/trace/trace.h"
#include "journal/call_classes.h"
#include "journal/exchange_layout.h"

/* Returns its offset. */
static inline uint32_t make_entry(struct trace_writer *writer, const void *entry, size_t bytes)
{
    char *room = trace_reserve(writer, bytes);
    memcpy(room, entry, bytes);
    return (uint32_t)(room - (char *)trace_header);
}

static inline uint32_t make_call(struct trace_writer *writer, uint32_t node)
{
    int64_t begin = process_now();
    return make_entry(writer, &(struct call_entry){ENTRY_CALL, node, begin, process_now()},
                      sizeof(struct call_entry));
}

/* Each round has a receive of `round` bytes that a poll completes, a collective, and two skipped
 * receives. All are calls of `node`, in a buffer of their own. */
static inline void make_entries(uint32_t node, uint64_t rounds)
{
    struct trace_writer writer = {.kind = BUFFER_EXCHANGES};
    struct communicator_entry world = {ENTRY_COMMUNICATOR, 4, 1, 0, JOURNAL_NONE,
                                       "MPI_COMM_WORLD",   1};
    uint32_t communicator = make_entry(&writer, &world, sizeof world);
    make_entry(&writer, &(struct neighbour_entry){ENTRY_NEIGHBOUR, communicator, 2},
               sizeof(struct neighbour_entry));
    for (uint64_t round = 0; round < rounds; round++) {
        struct message_entry message = {ENTRY_MESSAGE,      TRACED_RECEIVE, ENTRY_ENDED,
                                        TRACED_NONBLOCKING, communicator,   .tag = 5,
                                        .bytes = round};
        make_call(&writer, node);
        uint32_t receive = make_entry(&writer, &message, sizeof message);
        struct collective_entry barrier = {{ENTRY_COLLECTIVE, TRACED_COLLECTIVE, ENTRY_ENDED, 0,
                                            communicator, JOURNAL_NONE, CALL_BARRIER,
                                            make_call(&writer, node)},
                                           round};
        make_entry(&writer, &barrier, sizeof barrier);
        int64_t now = process_now();
        struct poll_entry poll = {{ENTRY_POLL, node, now, now + 1}, now - 2, 2, now - 2};
        ((struct message_entry *)((char *)trace_header + receive))->completed_by =
            make_entry(&writer, &poll, sizeof poll);
        message.state = ENTRY_SKIPPED;
        message.bytes = 2;
        make_call(&writer, 0);
        make_entry(&writer, &message, sizeof message);
    }
}

#endif
