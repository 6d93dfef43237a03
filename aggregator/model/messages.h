/* The messages and collectives in a rank's trace. An exchange is the rank's side of one of them.
 * Times are on the clock of the trace's events, and equal those of the calls' own events. */
#ifndef MODEL_MESSAGES_H
#define MODEL_MESSAGES_H

#include "journal/exchange_layout.h"
#include "model/table.h"

enum exchange_kind {
    EXCHANGE_SEND = TRACED_SEND,
    EXCHANGE_RECEIVE = TRACED_RECEIVE,
    EXCHANGE_PROBE = TRACED_PROBE, /* it has the `number` and `bytes` of the message that it saw */
    EXCHANGE_COLLECTIVE = TRACED_COLLECTIVE,
    EXCHANGE_KINDS
};

enum exchange_flag {
    /* It moved nothing, and has no `number`. */
    EXCHANGE_CANCELLED = TRACED_CANCELLED,
    /* MPI returned an error. A receive that was too short has still taken its message. */
    EXCHANGE_FAILED = TRACED_FAILED,
    /* The process ended inside the completing call, and that is the call's end. */
    EXCHANGE_CUT = TRACED_CUT,
    /* No recorded call completed it: its request was freed, outlived the process or the buffer, or
     * ended in a pause or in a call that is left out. `completed` is the moment of posting. */
    EXCHANGE_UNFINISHED = TRACED_UNFINISHED,
    EXCHANGE_MATCHED = TRACED_MATCHED, /* a probe that took its message, or the receive of that */
    EXCHANGE_NONBLOCKING = TRACED_NONBLOCKING, /* one call posted it, and left it to another */
    EXCHANGE_WILDCARD = TRACED_WILDCARD,       /* it was posted for any source or any tag */
    EXCHANGE_SYNCHRONOUS =
        TRACED_SYNCHRONOUS,              /* a send that cannot end before its receive is posted */
    EXCHANGE_BUFFERED = TRACED_BUFFERED, /* a send that never waits for its receive */
    EXCHANGE_IS_ROOT = TRACED_IS_ROOT,
    EXCHANGE_STANDS_BY =
        TRACED_STANDS_BY, /* in the root's group of an intercommunicator, and not the root */
    /* A collective whose blocks may differ in size, so that some may be empty. */
    EXCHANGE_UNEVEN = TRACED_UNEVEN,
};

/* `node` and `site` are rows of the rank's own `tree` and `call_sites`, or NOT_KNOWN. */
struct exchange_call {
    int64_t begin_ns, end_ns;
    int32_t node, site;
    int32_t tid; /* as its track has it */
};

/* A rank's exchanges are sorted by `completed.begin_ns`, and those of one call lie together. */
struct exchange {
    uint8_t kind;
    uint8_t class; /* of a collective: enum call_class */
    uint16_t flags;
    int32_t communicator; /* a row of the rank's traced_communicators */
    /* A world rank: the actual one after a wildcard, and a collective's root. NOT_KNOWN if there is
     * none, if it is of another world, or if no message came for a wildcard. */
    int32_t peer;
    int32_t tag; /* the actual one; NOT_KNOWN likewise */
    /* From 0, in the order of posting, among the messages with this communicator, sender, receiver
     * and tag; so both sides have the same. Of a collective: the same in all members.
     * It stays right over pauses and calls that are left out. NOT_KNOWN where it might not be. */
    int64_t number;
    int64_t bytes;    /* a message's size, or what a collective sent */
    int64_t received; /* by a collective */
    /* The same call, unless EXCHANGE_NONBLOCKING. A receive of a matched message is posted by its
     * MPI_Mrecv or MPI_Imrecv, and numbered by the probe. */
    struct exchange_call posted, completed;
    /* If a poll completed it: when the unbroken run of polls began that this one ended; and the
     * time of the thread's vain polls at this site since its last success, with the first one's
     * beginning. Otherwise these are `completed.begin_ns`, 0 and `completed.begin_ns`. */
    int64_t spun_from_ns, polled_ns, polled_from_ns;
};

/* A communicator or window that the rank was in. Its members are the ranks that have its `id`. */
struct traced_communicator {
    int64_t id;
    const char *name;   /* the call that made it */
    int64_t size, rank; /* of the rank's own group, and in it */
    /* Of an intercommunicator: the other group's size, and the world rank of its first member,
     * which tells the two groups apart. Otherwise 0 and NOT_KNOWN. */
    int64_t remote_size, remote_leader;
};

/* One from which the rank receives in the neighbourhood collectives of a communicator. */
struct traced_neighbour {
    int64_t communicator; /* a row */
    int64_t rank;         /* in the world */
};

/* What a rank's exchanges lack. Each time is NOT_KNOWN if that never happened. */
struct exchange_extent {
    int64_t count;
    /* From then on some are missing, as a buffer was full or sealing ran out of time. */
    int64_t full_unix_ns;
    /* The first that was left out because of a pause or of `mpi.exclude`, and how many were. */
    int64_t first_skipped_unix_ns, skipped;
};

/* All but the exchanges themselves. */
struct exchange_tables {
    struct table communicators, neighbours;
    struct exchange_extent extent;
};

extern const struct schema traced_communicator_schema, traced_neighbour_schema,
    exchange_extent_schema;

void exchange_tables_init(struct exchange_tables *tables);
void exchange_tables_clear(struct exchange_tables *tables);

/* No exchange that was posted before this time is missing. INT64_MAX if none is. */
int64_t exchanges_complete_until(const struct exchange_extent *extent);

#endif
