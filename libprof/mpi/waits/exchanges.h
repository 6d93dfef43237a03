/* What the wrappers tell of messages and collectives, so that each is numbered and has its chance
 * in the sample. An exchange whose number is in any doubt is kept as SAMPLED_UNKNOWN, or not at
 * all.
 *
 * Unless it says otherwise, a function follows a real call that succeeded. `node` is that of the
 * visit, or 0. All of them keep errno. */
#ifndef MPI_WAITS_EXCHANGES_H
#define MPI_WAITS_EXCHANGES_H

#include "mpi/routes.h"
#include "mpi/waits/sample.h"

enum exchange_state {
    EXCHANGE_IDLE,
    EXCHANGE_UNNUMBERED,
    EXCHANGE_COUNTED, /* on its channel, but its own number is in doubt */
    EXCHANGE_NUMBERED,
    EXCHANGE_WILDCARD, /* `number` is its place in its queue */
};

/* One that a request stands for. Times are ticks from which no pause has been taken. */
struct exchange {
    uint64_t communicator;
    int64_t posted;
    union {
        int64_t since; /* where the gap before it began */
        word handle;   /* the communicator's, while the sender is not known */
    };
    int32_t peer, tag;
    uint32_t number, check; /* as a journal_exchange has them */
    uint32_t bytes;
    uint32_t channel; /* its offset, which another may have taken over since; or 0 */
    uint16_t slot;    /* in the sample, or 0 */
    uint8_t kind;
    uint8_t state;
    bool is_cancelling;
    bool has_send; /* it is the receive of an MPI_Isendrecv */
};

static inline uint32_t exchange_bytes(uint64_t bytes)
{
    return bytes < UINT32_MAX ? (uint32_t)bytes : UINT32_MAX;
}

/* The call that completes exchanges, in recorded ticks. Its node is 0 if it is not counted. */
struct completing_call {
    int64_t entered, left, ticks;
    uint32_t node;
    uint32_t requests;
};

static inline struct completing_call completing_call_of(const struct thread *thread, uint32_t node)
{
    const struct journal_node *visited = thread_node(thread, node);
    if (__builtin_expect(!node || visited->uncounted, 0))
        return (struct completing_call){.requests = 1};
    int64_t left = thread->looks.stretch_began;
    return (struct completing_call){visited->entered, left, left - visited->entered, node, 1};
}

/* The envelope of a message, as it is posted. */
struct address {
    const struct journal_communicator *communicator; /* NULL if it is not known */
    int32_t peer, tag;                               /* a world rank; either may be JOURNAL_ANY */
};

static inline struct address address_of(const struct route *route, word tag)
{
    return (struct address){route->communicator, route->world_rank,
                            (int)tag < 0 ? JOURNAL_ANY : (int)tag};
}

static inline bool address_is_wild(struct address address)
{
    return address.peer == JOURNAL_ANY || address.tag == JOURNAL_ANY;
}

/* MPI has started in the visit to `node`; or is about to end. */
void exchanges_start(struct thread *thread, uint32_t node);
void exchanges_end(void);

/* For the child of a fork. */
void exchanges_forget(void);

void exchange_begins_among_threads(const struct thread *thread, struct address to, bool receives);

/* Comes before a call that posts or probes for a message, other than a poll. One of the next five
 * must follow. */
static inline void exchange_begins(const struct thread *thread, struct address to, bool receives)
{
    if (__builtin_expect(mpi_concurrent, 0))
        exchange_begins_among_threads(thread, to, receives);
}

/* A call has both posted and completed them. `requests` is 2 if it did both of these. */
void exchange_sent(struct thread *thread, struct route *route, word tag, uint64_t bytes,
                   uint32_t node, uint32_t requests);
void exchange_received(struct thread *thread, struct route *route, word tag, const void *status,
                       uint32_t node, uint32_t requests);

/* A call has posted it. `exchange` has its kind and bytes, and for a wildcard its handle. */
void exchange_posted(struct thread *thread, struct address address, uint32_t node,
                     struct exchange *exchange);

/* The call failed, and may or may not have moved a message. */
void exchange_failed(struct address address, bool receives);

/* A probe has found a message. Only a blocking one follows exchange_begins. */
void exchange_probed(struct thread *thread, const struct mpi_call *call, const word *arg,
                     const struct completing_call *probe);

/* Comes before a thread's first poll for a message from each place, among threads. */
void exchanges_note_prober(const struct thread *thread, const struct mpi_call *call);

/* For a collective that route_announce_collective has counted. The first is for one that is
 * complete. A persistent one is only made by the second, and posted by the third. */
void exchange_collective(struct thread *thread, const struct mpi_call *call,
                         const struct route *route, uint64_t bytes, uint32_t node);
void exchange_collective_posted(struct thread *thread, const struct mpi_call *call,
                                const struct route *route, uint64_t bytes, uint32_t node,
                                struct exchange *exchange);
void exchange_restarted(struct thread *thread, struct exchange *exchange, uint32_t node);
void exchange_collective_failed(const struct route *route);

/* For one that is not EXCHANGE_IDLE. `status` may be NULL if exchange_needs_status says so. */
void exchange_completed(struct thread *thread, const struct exchange *exchange,
                        const struct completing_call *call, const void *status);

static inline bool exchange_needs_status(const struct exchange *exchange)
{
    return exchange->state == EXCHANGE_WILDCARD || exchange->is_cancelling;
}

/* Its request has failed or been freed, and its outcome will never be known. */
void exchange_abandoned(const struct exchange *exchange);

/* Comes before MPI_Cancel. */
void exchange_cancelling(struct exchange *exchange);

/* A call that completed no numbered exchange: SAMPLED_UNKNOWN or SAMPLED_ALONE. */
void exchange_without_number(enum sampled_kind kind, const struct completing_call *call);

/* These come before a call that cannot be recorded, such as one inside another. */
void exchange_unseen(const struct mpi_call *call, const word *arg);
void exchange_collective_unseen(word handle);

/* Says which receive the thread's envelope stands for, in case its call never returns. */
static inline void exchange_awaited(const struct exchange *exchange)
{
    struct journal_wait_sample *head = sample.head;
    if (__builtin_expect(head && !mpi_concurrent, 1)) {
        head->awaited_number = exchange->number;
        head->awaited_check = exchange->check;
        head->awaits_known =
            exchange->state == EXCHANGE_NUMBERED && exchange->kind == SAMPLED_RECEIVE;
    }
}

/* Some call's outcome is not known, so nothing can be numbered any more. */
void exchanges_stop(void);

/* Comes before a communicator is freed. */
void exchanges_release(word handle);

#endif
