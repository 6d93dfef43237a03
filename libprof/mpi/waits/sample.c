#include "mpi/waits/sample.h"

#include "core/options.h"
#include "core/process.h"

enum {
    MOST_RECORDS = 15,
    SHARE_OF_JOURNAL = 8,
    FIRST_THRESHOLD = 1024,
    THINNING = 8, /* a threshold rises until about one row in so many is free */
};

#define LAST_THRESHOLD (INT64_C(1) << 61)

struct sample sample;

static struct {
    struct journal_exchanges *records[MOST_RECORDS];
    uint32_t capacity;
    uint32_t cursor; /* no row before it is free */
    uint32_t bytes;  /* of all the sample's records */
} pool;

void *sample_append(size_t size)
{
    if (pool.bytes + size > options.journal_bytes / SHARE_OF_JOURNAL || !process_lock())
        return NULL;
    struct journal *journal = &process.journal;
    bool has_room = journal->header && !journal->cannot_grow &&
                    journal->header->used + size < (size_t)options.journal_bytes / 16 * 13;
    void *record = has_room ? journal_append(journal, size) : NULL;
    process_unlock();
    pool.bytes += record ? size : 0;
    return record;
}

void sample_start(int64_t entered, int64_t left)
{
    struct journal_wait_sample *head = sample.head ? NULL : sample_append(sizeof *head);
    if (!head)
        return;
    head->init_entered = entered;
    head->init_left = left;
    journal_publish(&head->record, RECORD_WAIT_SAMPLE);
    sample = (struct sample){.met = entered, .journal = (char *)process.journal.header, head};
}

void sample_forget(void)
{
    if (sample.head) {
        sample.head = NULL;
        pool.capacity = pool.cursor = pool.bytes = 0;
    }
}

static struct journal_exchange *row_at(uint32_t index)
{
    return &pool.records[index / EXCHANGES_IN_RECORD]->rows[index % EXCHANGES_IN_RECORD];
}

static bool passes(const struct journal_exchange *row)
{
    uint64_t threshold = (uint64_t)sample.thresholds[exchange_class(row->kind)];
    return row->weight >
           (int64_t)((__uint128_t)threshold * (journal_exchange_draw(row) + UINT64_C(1)) >> 32);
}

static bool grow(void)
{
    uint32_t count = pool.capacity / EXCHANGES_IN_RECORD;
    struct journal_exchanges *record = count < MOST_RECORDS ? sample_append(sizeof *record) : NULL;
    if (!record)
        return false;
    journal_publish(&record->record, RECORD_EXCHANGES);
    pool.records[count] = record;
    pool.capacity += EXCHANGES_IN_RECORD;
    return true;
}

/* Returns how many rows that frees. A reader goes by the threshold, so that comes first. */
static uint32_t raise_threshold(enum sample_class class, int64_t by)
{
    int64_t *threshold = &sample.thresholds[class];
    *threshold = *threshold + by < LAST_THRESHOLD ? *threshold + by : LAST_THRESHOLD;
    __atomic_store_n(&sample.head->thresholds[class], *threshold, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    uint32_t freed = 0;
    for (uint32_t i = 0; i < pool.capacity; i++) {
        struct journal_exchange *row = row_at(i);
        if (row->sum && exchange_class(row->kind) == class &&
            (*threshold == LAST_THRESHOLD || !passes(row))) {
            row->sum = 0;
            freed++;
        }
    }
    return freed;
}

/* Collectives may claim a third of the rows, and each class gets what the other leaves. */
static void thin(void)
{
    uint32_t counts[SAMPLE_CLASSES] = {0}, freed = 0;
    for (uint32_t i = 0; i < pool.capacity; i++)
        counts[exchange_class(row_at(i)->kind)]++;
    enum sample_class class = counts[SAMPLE_OF_COLLECTIVES] > pool.capacity / 3
                                  ? SAMPLE_OF_COLLECTIVES
                                  : SAMPLE_OF_MESSAGES;
    const int64_t *threshold = &sample.thresholds[class];
    for (unsigned idle = 0; freed <= counts[class] / THINNING / 2 && *threshold < LAST_THRESHOLD;) {
        int64_t step = idle > 2 ? *threshold / 2 : *threshold / THINNING;
        uint32_t more = raise_threshold(class, *threshold ? step : FIRST_THRESHOLD);
        idle = more ? 0 : idle + 1;
        freed += more;
    }
    pool.cursor = 0;
}

static bool find_free_row(void)
{
    while (pool.cursor < pool.capacity && row_at(pool.cursor)->sum)
        pool.cursor++;
    return pool.cursor < pool.capacity;
}

const struct journal_exchange *sample_find(const struct journal_exchange *row, uint16_t slot)
{
    const struct journal_exchange *kept = slot && slot <= pool.capacity ? row_at(slot - 1U) : NULL;
    return kept && kept->sum && kept->posted == row->posted && kept->number == row->number &&
                   kept->communicator == row->communicator && kept->peer == row->peer &&
                   kept->tag == row->tag && kept->kind == row->kind
               ? kept
               : NULL;
}

static uint16_t take_slot(const struct journal_exchange *row)
{
    if (!find_free_row() && !grow()) {
        if (pool.capacity)
            thin();
        else
            raise_threshold(exchange_class(row->kind), LAST_THRESHOLD);
    }
    return passes(row) && find_free_row() ? (uint16_t)(pool.cursor + 1) : 0;
}

uint16_t sample_keep(const struct journal_exchange *row, uint16_t slot)
{
    if (!sample.head || !passes(row) || (!sample_find(row, slot) && !(slot = take_slot(row))))
        return 0;
    struct journal_exchange *kept = row_at(slot - 1U), whole = *row;
    whole.sum = kept->sum = 0;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *kept = whole;
    __atomic_store_n(&kept->sum, exchange_sum(&whole), __ATOMIC_RELEASE);
    return slot;
}

void sample_retract(const struct journal_channel *channel, uint32_t number)
{
    for (uint32_t i = 0; i < pool.capacity; i++) {
        struct journal_exchange *row = row_at(i);
        if (row->number < number || row->kind < SAMPLED_SEND || row->kind > SAMPLED_PROBE)
            continue;
        uint32_t address = channel_address(row->peer, row->tag, row->kind != SAMPLED_SEND);
        if (address == channel->address && (row->communicator ^ address) == channel->key) {
            row->sum = 0;
            pool.cursor = i < pool.cursor ? i : pool.cursor;
        }
    }
}
