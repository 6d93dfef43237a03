/* The table of channels, each with the count of its exchanges.
 *
 * It is bounded, so a channel may have to give way to a new one. Its count is then lost for good,
 * and a filter remembers never to start it again. Where threads may be in MPI at once, callers hold
 * the lock of offers.h. */
#ifndef MPI_WAITS_CHANNELS_H
#define MPI_WAITS_CHANNELS_H

#include "mpi/records.h"
#include "mpi/waits/sample.h"

enum {
    CHANNEL_INDEX_BITS = 9
};

/* The offsets of the first channels of chains. */
extern uint32_t channel_index[1 << CHANNEL_INDEX_BITS] __attribute__((visibility("hidden")));

static inline uint32_t *channel_chain(uint64_t key)
{
    return &channel_index[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CHANNEL_INDEX_BITS)];
}

static inline struct journal_channel *channel_at(uint32_t offset)
{
    return (struct journal_channel *)(sample.journal + offset);
}

static inline uint32_t channel_offset(const struct journal_channel *channel)
{
    return (uint32_t)((const char *)channel - sample.journal);
}

/* Returns NULL if there is none. */
static inline struct journal_channel *channel_find(uint64_t communicator, uint32_t address)
{
    uint64_t key = communicator ^ address;
    for (uint32_t at = *channel_chain(key); at; at = channel_at(at)->next)
        if (__builtin_expect(channel_at(at)->key == key, 1))
            return channel_at(at);
    return NULL;
}

/* Adds it on first sight. Returns NULL if its exchanges cannot be counted from the first. */
struct journal_channel *channel_get(const struct journal_communicator *communicator, int32_t peer,
                                    int32_t tag, bool receives);

void channel_spoil(struct journal_channel *channel);

/* Spoils one that may not exist yet. No other has to give way for that. */
void channel_lose(uint64_t communicator, uint32_t address);

/* Spoils a communicator's channels, and those that it has yet to use; with 0, those of all. */
void channels_spoil(uint64_t communicator);

/* The communicator is being freed, so its channels may be forgotten. */
void channels_release(uint64_t communicator);

/* For the child of a fork. */
void channels_forget(void);

#endif
