/* The entries of a thread's BUFFER_EXCHANGES, shared by their writer and by the sealer.
 *
 * Entries lie back to back in a block, and name each other by their offsets in the trace. Each gets
 * its type last, and a type of 0 ends the block. A call's entry comes before those of the exchanges
 * that it posts. An exchange is written when it is posted, and amended when it is completed. */
#ifndef JOURNAL_EXCHANGE_LAYOUT_H
#define JOURNAL_EXCHANGE_LAYOUT_H

#include <stdint.h>

enum entry_type {
    ENTRY_NONE,
    ENTRY_CALL,
    ENTRY_POLL,
    ENTRY_MESSAGE,
    ENTRY_COLLECTIVE,
    ENTRY_COMMUNICATOR,
    ENTRY_NEIGHBOUR,
    ENTRY_TYPES
};

/* model/messages.h says what these two mean. Files have them too, so no number may change. */
enum traced_kind {
    TRACED_SEND,
    TRACED_RECEIVE,
    TRACED_PROBE,
    TRACED_COLLECTIVE,
};

enum traced_flag {
    TRACED_CANCELLED = 1 << 0,
    TRACED_FAILED = 1 << 1,
    TRACED_CUT = 1 << 2,
    TRACED_UNFINISHED = 1 << 3,
    TRACED_MATCHED = 1 << 4,
    TRACED_NONBLOCKING = 1 << 5,
    TRACED_WILDCARD = 1 << 6,
    TRACED_SYNCHRONOUS = 1 << 7,
    TRACED_BUFFERED = 1 << 8,
    TRACED_IS_ROOT = 1 << 9,
    TRACED_STANDS_BY = 1 << 10,
    TRACED_UNEVEN = 1 << 11,
};

/* What only the sealer needs to know of an exchange. */
enum entry_state {
    /* It stands for `bytes` exchanges that were posted in a pause, or by calls that are left out.
     */
    ENTRY_SKIPPED = 1 << 0,
    ENTRY_REFUSED = 1 << 1,    /* the call that was to post it failed, so it has no partner */
    ENTRY_IN_DOUBT = 1 << 2,   /* it may or may not have a partner, as a cancel's outcome is open */
    ENTRY_UNNUMBERED = 1 << 3, /* its partner is not found by counting */
    ENTRY_ENDED = 1 << 4,      /* its outcome is known */
};

#define ENTRY_UNKNOWN_BYTES UINT64_MAX

enum {
    ENTRY_TYPE_BITS = 8
};

struct call_entry {
    uint32_t type_and_tid;
    uint32_t
        place; /* a call site of the journal, or a node, or 0 for a call that is not recorded */
    /* In recorded ticks. While the call is open, it began no earlier than `begin`, and `end` is 0.
     */
    int64_t begin, end;
};

/* A poll that succeeded. The figures are those of `struct exchange`. */
struct poll_entry {
    struct call_entry call;
    int64_t spun_from, polled, polled_from;
};

struct message_entry {
    uint8_t type;
    uint8_t kind : 2, state : 6;
    uint16_t flags;
    uint32_t communicator;
    int32_t peer, tag;     /* as in a journal's envelope */
    uint32_t completed_by; /* the call that did, or is trying to; or 0 */
    /* Of a receive that is TRACED_MATCHED: its probe. Else a hint of the writer's own. */
    uint32_t link;
    uint64_t bytes;
};

/* Its `peer` is the root, and its `tag` the call's class. */
struct collective_entry {
    struct message_entry message;
    uint64_t number, received;
};

struct communicator_entry {
    uint8_t type;
    int32_t size, rank, remote_size, remote_leader;
    char name[44];
    uint64_t id;
};

struct neighbour_entry {
    uint8_t type;
    uint32_t communicator;
    int64_t rank;
};

#endif
