/* The journal's records of the sample of exchanges, from which the merge tells who waited for whom.
 *
 * An *exchange* is one rank's side of a message or of a collective. A *channel* is one side of the
 * messages between two ranks of a communicator whose tags are in one bucket. MPI keeps messages
 * with one tag in order, so both sides can number them alike without a word between them. */
#ifndef MPI_WAITS_RECORDS_H
#define MPI_WAITS_RECORDS_H

#include "journal/call_classes.h"
#include "mpi/waits/activity/records.h"

enum sampled_kind {
    SAMPLED_UNKNOWN, /* it has no number, so its partner cannot be found */
    SAMPLED_ALONE,   /* it has no partner to wait for, as the receipt of a probed message */
    SAMPLED_SEND,
    SAMPLED_RECEIVE, /* or a probe that takes its message */
    SAMPLED_PROBE,   /* it has the number of the receive that will follow */
    SAMPLED_ALL,     /* a collective in which all wait for the last */
    SAMPLED_FROM_ROOT,
    SAMPLED_TO_ROOT,
    SAMPLED_PREFIX,
    SAMPLED_KINDS
};

static inline enum sampled_kind collective_kind(unsigned call_class)
{
    switch (call_class) {
    case CALL_FROM_ROOT:
        return SAMPLED_FROM_ROOT;
    case CALL_TO_ROOT:
        return SAMPLED_TO_ROOT;
    case CALL_PREFIX:
        return SAMPLED_PREFIX;
    case CALL_BARRIER:
    case CALL_FENCE:
    case CALL_COMBINE:
    case CALL_ALL_TO_ALL:
    case CALL_HANDLE:
        return SAMPLED_ALL;
    default:
        return SAMPLED_UNKNOWN;
    }
}

/* Each has a threshold of its own, so that many messages do not crowd the collectives out. */
enum sample_class {
    SAMPLE_OF_MESSAGES,
    SAMPLE_OF_COLLECTIVES,
    SAMPLE_CLASSES
};

static inline enum sample_class exchange_class(int64_t kind)
{
    return kind >= SAMPLED_ALL ? SAMPLE_OF_COLLECTIVES : SAMPLE_OF_MESSAGES;
}

/* The tag of a collective that some members may leave before the last has entered. */
#define LOOSE_COLLECTIVE 1

enum {
    TAG_BUCKETS = 32
};

/* Any 31 tags in a row have a bucket each. */
static inline uint32_t tag_bucket(int32_t tag)
{
    return (uint32_t)tag * (UINT32_MAX / 31 + 1) >> 27;
}

/* The same on both sides. The peer is left out, so that in a regular code all messages of one step
 * have the same draw, and are kept together. */
static inline uint64_t exchange_bits(uint64_t communicator, uint32_t number, uint32_t check)
{
    uint64_t bits = (communicator + ((uint64_t)check << 32 | number) + 1) * 0x9e3779b97f4a7c15;
    return (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
}

static inline uint32_t exchange_draw_of(uint64_t communicator, uint32_t number, uint32_t check)
{
    return (uint32_t)(exchange_bits(communicator, number, check) >> 32);
}

enum {
    RECORD_WAIT_SAMPLE = 46,
    RECORD_EXCHANGES = 47,
    RECORD_CHANNELS = 48,
};

/* A process has one. Times in all three records are ticks from which no pause has been taken. */
struct journal_wait_sample {
    struct journal_record record;
    int64_t thresholds[SAMPLE_CLASSES];
    int64_t init_entered, init_left;
    int64_t finalize_entered; /* or 0 */
    /* Of the receive in the envelope of the latest call on requests, if `awaits_known`. */
    uint32_t awaited_number, awaited_check;
    uint8_t awaits_known;
    uint8_t is_partial;    /* some exchange had no number, or no chance */
    uint8_t is_stopped;    /* and none will have one again */
    uint8_t lost_channels; /* so a channel that is absent need not be unused */
    uint8_t has_wildcards; /* receives are posted whose channels are yet to be known */
};

struct journal_exchange {
    uint64_t communicator;
    int64_t posted, weight;
    int64_t entered, left; /* of the call that completed it */
    int32_t peer, tag;
    uint32_t number;
    uint32_t check; /* of a collective, its members */
    uint32_t bytes;
    uint32_t place;   /* that call's site, or else its node; 0 if there was no such call */
    uint32_t in_call; /* ticks, shifted by exchange_shift */
    uint8_t kind, requests;
    uint16_t sum; /* 0 while it is free or being written */
    struct journal_account account;
};

static inline unsigned exchange_shift(const struct journal_exchange *exchange)
{
    uint64_t high = ((uint64_t)exchange->left - (uint64_t)exchange->entered) >> 32;
    return high ? 64 - (unsigned)__builtin_clzll(high) : 0;
}

static inline uint32_t journal_exchange_draw(const struct journal_exchange *exchange)
{
    bool is_message = exchange_class(exchange->kind) == SAMPLE_OF_MESSAGES;
    return exchange_draw_of(exchange->communicator, exchange->number,
                            is_message ? exchange->check : 0);
}

/* Rows are used again, so a reader of a live journal may get parts of two. It tells by this. */
static inline uint16_t exchange_sum(const struct journal_exchange *exchange)
{
    struct journal_exchange copy = *exchange;
    uint64_t words[sizeof copy / sizeof(uint64_t)], sum = 0;
    copy.sum = 0;
    __builtin_memcpy(words, &copy, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        sum = (sum ^ sum >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
    return sum >> 48 ? (uint16_t)(sum >> 48) : 1;
}

enum channel_state {
    CHANNEL_SOUND,
    CHANNEL_CANCELLING, /* its latest exchange may yet be taken back */
    CHANNEL_SPOILED,    /* its count may be wrong from here on, and stands still */
};

struct journal_channel {
    uint64_t key;     /* its communicator's id ^ its address; 0 while it is being written */
    uint32_t count;   /* the next number */
    uint32_t check;   /* of the next exchange, if that has `tag` */
    int32_t tag;      /* the latest */
    uint32_t address; /* see channel_address */
    uint32_t offered_from;
    uint8_t state;
    uint8_t is_contested; /* since threads were last out of it, two have been in it at once */
    uint8_t threads;      /* that are in a call on it, where threads may be in MPI at once */
    /* Hints of the writer's own. */
    uint8_t is_freed;
    uint32_t next, probed;
    int64_t posted, posted_large, completed;
};

enum {
    CHANNEL_PEERS = 1 << 26
};

static inline uint32_t channel_address(int32_t peer, int32_t tag, bool receives)
{
    return ((uint32_t)peer * TAG_BUCKETS + tag_bucket(tag)) * 2 + receives;
}

/* An exchange's check is the sum, over the earlier ones of its channel, of how the hashes of their
 * tags differ from that of its own. So where two sides agree in number, tag and check, they have
 * had as many earlier messages with that tag, even if they took different tags in another order. */
static inline uint32_t channel_check(const struct journal_channel *channel, int32_t tag)
{
    uint32_t before = exchange_draw_of(0, (uint32_t)channel->tag, 0);
    return channel->check + channel->count * (before - exchange_draw_of(0, (uint32_t)tag, 0));
}

/* Each of these fits a page. */
enum {
    EXCHANGES_IN_RECORD = (4096 - sizeof(struct journal_record)) / sizeof(struct journal_exchange),
    CHANNELS_IN_RECORD = (4096 - sizeof(struct journal_record)) / sizeof(struct journal_channel),
};

struct journal_exchanges {
    struct journal_record record;
    struct journal_exchange rows[EXCHANGES_IN_RECORD];
};

struct journal_channels {
    struct journal_record record;
    struct journal_channel rows[CHANNELS_IN_RECORD];
};

#endif
