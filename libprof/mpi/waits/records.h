/* The journal's records of the sample of exchanges, from which the merge tells who waited for whom.
 *
 * An *exchange* is one rank's side of a message or of a collective. A *channel* is one side of the
 * messages between two ranks of a communicator whose tags are in one bucket. MPI keeps messages
 * with one tag in order, so both sides can number them alike without a word between them. */
#ifndef MPI_WAITS_RECORDS_H
#define MPI_WAITS_RECORDS_H

#include "mpi/waits/activity_records.h"

enum exchange_kind {
    EXCHANGE_UNKNOWN, /* it has no number, so its partner cannot be found */
    EXCHANGE_ALONE,   /* it has no partner to wait for, as the receipt of a probed message */
    EXCHANGE_SEND,
    EXCHANGE_RECEIVE, /* or a probe that takes its message */
    EXCHANGE_PROBE,   /* it has the number of the receive that will follow */
    EXCHANGE_ALL,     /* a collective in which all wait for the last */
    EXCHANGE_FROM_ROOT,
    EXCHANGE_TO_ROOT,
    EXCHANGE_PREFIX,
    EXCHANGE_KINDS
};

/* Each has a threshold of its own, so that many messages do not crowd the collectives out. */
enum sample_class {
    SAMPLE_OF_MESSAGES,
    SAMPLE_OF_COLLECTIVES,
    SAMPLE_CLASSES
};

static inline enum sample_class exchange_class(int64_t kind)
{
    return kind >= EXCHANGE_ALL ? SAMPLE_OF_COLLECTIVES : SAMPLE_OF_MESSAGES;
}

enum {
    TAG_BUCKETS = 31
};

static inline uint32_t tag_bucket(int32_t tag)
{
    return (uint32_t)tag % TAG_BUCKETS;
}

/* The same on both sides. The peer is left out, so that in a regular code all messages of one step
 * have the same draw, and are kept together. */
static inline uint32_t exchange_draw_of(uint64_t communicator, uint32_t number, uint32_t check)
{
    uint64_t bits = (communicator + ((uint64_t)check << 32 | number)) * 0x9e3779b97f4a7c15;
    return (uint32_t)((bits ^ bits >> 32) * 0xd6e8feb86659fd93 >> 32);
}

#endif
