#include "mpi/waits/channels.h"

#include "core/map.h"
#include "core/memory.h"
#include "core/process.h"
#include "mpi/communicators.h"

#include <string.h>

enum {
    MOST_RECORDS = 6,
    CANDIDATES = 8,
    FILTER_BITS = 1 << 16,
    MOST_SPOILED_COMMUNICATORS = 16,
};

uint32_t channel_index[1 << CHANNEL_INDEX_BITS];

static struct {
    struct journal_channels *records[MOST_RECORDS];
    uint32_t count, hand;
    uint8_t *lost; /* a Bloom filter of keys; NULL until the first */
    uint64_t spoiled[MOST_SPOILED_COMMUNICATORS];
    uint32_t spoiled_count;
    bool takes_no_more;
} table;

static struct journal_channel *row_at(uint32_t index)
{
    return &table.records[index / CHANNELS_IN_RECORD]->rows[index % CHANNELS_IN_RECORD];
}

static uint64_t communicator_of(const struct journal_channel *channel)
{
    return channel->key ^ channel->address;
}

static void remember_loss(uint64_t key)
{
    sample.head->lost_channels = true;
    if (!table.lost && !(table.lost = memory_try(FILTER_BITS / 8))) {
        table.takes_no_more = true;
        return;
    }
    for (uint64_t bits = exchange_bits(key, 0, 0) >> 16 | UINT64_C(1) << 48; bits > 1; bits >>= 16)
        table.lost[bits % FILTER_BITS / 8] |= 1 << bits % 8;
}

static bool may_be_lost(uint64_t communicator, uint64_t key)
{
    for (uint32_t i = 0; i < table.spoiled_count; i++)
        if (table.spoiled[i] == communicator)
            return true;
    for (uint64_t bits = exchange_bits(key, 0, 0) >> 16 | UINT64_C(1) << 48; bits > 1; bits >>= 16)
        if (!table.lost || !(table.lost[bits % FILTER_BITS / 8] & 1 << bits % 8))
            return false;
    return true;
}

/* Among those that have been used about equally, both sides would rather keep the same. */
static uint64_t worth(const struct journal_channel *channel)
{
    if (channel->threads)
        return UINT64_MAX;
    if (channel->is_freed || channel->state == CHANNEL_SPOILED)
        return !channel->is_freed;
    uint32_t pair = channel->address / 2 / TAG_BUCKETS ^ process.journal.header->identity.rank;
    return (uint64_t)(64 - __builtin_clzll(channel->count + UINT64_C(1))) << 32 |
           exchange_draw_of(communicator_of(channel), pair, 0);
}

static struct journal_channel *evict(void)
{
    struct journal_channel *least = NULL;
    for (int i = 0; i < CANDIDATES && table.count; i++) {
        struct journal_channel *channel = row_at(table.hand++ % table.count);
        if (!least || worth(channel) < worth(least))
            least = channel;
    }
    if (!least || least->threads)
        return NULL;
    if (!least->is_freed) {
        remember_loss(least->key);
        communicators_change();
    }
    uint32_t *link = channel_chain(least->key);
    while (*link && *link != channel_offset(least))
        link = &channel_at(*link)->next;
    *link = least->next;
    __atomic_store_n(&least->key, 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return least;
}

static struct journal_channel *take_row(void)
{
    if (table.count % CHANNELS_IN_RECORD == 0) {
        uint32_t used = table.count / CHANNELS_IN_RECORD;
        struct journal_channels *record =
            used < MOST_RECORDS ? sample_append(sizeof *record) : NULL;
        if (!record)
            return evict();
        journal_publish(&record->record, RECORD_CHANNELS);
        table.records[used] = record;
    }
    return row_at(table.count++);
}

struct journal_channel *channel_get(const struct journal_communicator *communicator, int32_t peer,
                                    int32_t tag, bool receives)
{
    if (!sample.head || !communicator || peer < 0 || peer >= CHANNEL_PEERS || tag < 0)
        return NULL;
    uint32_t address = channel_address(peer, tag, receives);
    uint64_t key = communicator->id ^ address;
    struct journal_channel *channel = channel_find(communicator->id, address);
    if (channel || communicator->is_ambiguous || communicator->freed || table.takes_no_more ||
        may_be_lost(communicator->id, key))
        return channel;
    if (!(channel = take_row())) {
        remember_loss(key);
        return NULL;
    }
    *channel =
        (struct journal_channel){.tag = tag, .address = address, .next = *channel_chain(key)};
    __atomic_store_n(&channel->key, key, __ATOMIC_RELEASE);
    *channel_chain(key) = channel_offset(channel);
    return channel;
}

void channel_spoil(struct journal_channel *channel)
{
    sample_note_partial();
    channel->state = CHANNEL_SPOILED;
}

void channel_lose(uint64_t communicator, uint32_t address)
{
    struct journal_channel *channel = channel_find(communicator, address);
    sample_note_partial();
    if (channel)
        channel_spoil(channel);
    else if (sample.head)
        remember_loss(communicator ^ address);
}

void channels_spoil(uint64_t communicator)
{
    if (!sample.head)
        return;
    sample.head->is_partial = sample.head->lost_channels = true;
    for (uint32_t i = 0; i < table.count; i++)
        if (!communicator || communicator_of(row_at(i)) == communicator)
            row_at(i)->state = CHANNEL_SPOILED;
    for (uint32_t i = 0; i < table.spoiled_count; i++)
        if (table.spoiled[i] == communicator)
            return;
    if (communicator && table.spoiled_count < MOST_SPOILED_COMMUNICATORS)
        table.spoiled[table.spoiled_count++] = communicator;
    else
        table.takes_no_more = true;
}

void channels_release(uint64_t communicator)
{
    for (uint32_t i = 0; i < table.count; i++)
        row_at(i)->is_freed |= communicator_of(row_at(i)) == communicator;
    for (uint32_t i = 0; i < table.spoiled_count; i++)
        if (table.spoiled[i] == communicator)
            table.spoiled[i] = table.spoiled[--table.spoiled_count];
}

void channels_forget(void)
{
    if (table.count) {
        table.count = 0;
        memset(channel_index, 0, sizeof channel_index);
    }
}
