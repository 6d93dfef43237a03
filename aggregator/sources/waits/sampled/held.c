#include "sources/waits/sampled/held.h"

#include <math.h>
#include <string.h>

int exchange_keys_compare(const struct exchange_key *a, const struct exchange_key *b)
{
    return a->kind != b->kind                   ? COMPARE(a->kind, b->kind)
           : a->peer != b->peer                 ? COMPARE(a->peer, b->peer)
           : a->communicator != b->communicator ? COMPARE(a->communicator, b->communicator)
           : a->bucket != b->bucket             ? COMPARE(a->bucket, b->bucket)
                                                : COMPARE(a->number, b->number);
}

static int compare_exchanges(const void *first, const void *second)
{
    const struct held_exchange *a = first, *b = second;
    int order = exchange_keys_compare(&a->key, &b->key);
    return order ? order : COMPARE(a->row, b->row);
}

static const struct schema exchange_schema = {.row_size = sizeof(struct held_exchange)};

static struct exchange_key key_of(const struct sampled_exchange *row)
{
    if (exchange_class(row->kind) == SAMPLE_OF_COLLECTIVES)
        return (struct exchange_key){(uint64_t)row->communicator, NOT_KNOWN, SAMPLED_ALL, 0,
                                     row->number};
    return (struct exchange_key){(uint64_t)row->communicator, (int32_t)row->peer,
                                 (uint16_t)row->kind, (uint16_t)tag_bucket((int32_t)row->tag),
                                 row->number};
}

static void gather_exchanges(const struct profile *rank, struct table *exchanges)
{
    const struct table *rows = sampled_exchanges_table(rank);
    if (rows->count)
        table_grow(exchanges, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        const struct sampled_exchange *row = table_row(rows, i);
        struct journal_account account;
        memcpy(&account, row->account, sizeof account);
        *(struct held_exchange *)table_row(exchanges, i) = (struct held_exchange){
            .key = key_of(row),
            .posted_ns = row->posted_ns,
            .entry_ns = row->entry_ns,
            .exit_ns = row->exit_ns,
            .call_ns = row->call_ns,
            .weight_ns = row->weight_ns,
            .check = (uint32_t)row->check,
            .draw = (uint32_t)row->draw,
            .bytes = row->bytes > 0 ? (uint32_t)row->bytes : 0,
            .peer = (int32_t)row->peer,
            .members = (int32_t)row->members,
            .tag = (int32_t)row->tag,
            .use = (int32_t)sampled_uses_find(sampled_uses_table(rank), row->node, row->site),
            .row = (uint32_t)i,
            .run = row->kind == SAMPLED_RECEIVE ? account.run : 0,
            .kind = (uint8_t)row->kind,
            .requests = (uint8_t)(row->requests < 1           ? 1
                                  : row->requests < UINT8_MAX ? row->requests
                                                              : UINT8_MAX),
            .may_leave_early = row->bytes < 0};
    }
    table_sort(exchanges, compare_exchanges);
}

uint64_t held_version(const struct profile *rank)
{
    const struct rank_row *row = rank->ranks.rows;
    return (uint64_t)whole_ns(row->mpi_s) * UINT64_C(0x9e3779b97f4a7c15) +
           (uint64_t)whole_ns(row->elapsed_s);
}

void held_pack(const struct profile *rank, const struct bytes *notes, struct bytes *block)
{
    const struct rank_row *row = rank->ranks.rows;
    const struct table *channels = sampled_channels_table(rank), *uses = sampled_uses_table(rank);
    struct held_header header = {.rank = row->rank,
                                 .launched = profile_launch(rank)->ranks,
                                 .sample = *(struct wait_sample *)wait_sample_table(rank)->rows,
                                 .window_ns = whole_ns(row->window_s),
                                 .mpi_ns = whole_ns(fmin(row->mpi_s, row->window_s)),
                                 .version = held_version(rank),
                                 .use_count = uses->count,
                                 .channel_count = channels->count,
                                 .notes_size = notes->size};
    struct table exchanges = {&exchange_schema};
    gather_exchanges(rank, &exchanges);
    header.exchange_count = exchanges.count;

    block->size = 0;
    bytes_add(block, &header, sizeof header);
    bytes_add(block, exchanges.rows, exchanges.count * sizeof(struct held_exchange));
    bytes_add(block, uses->rows, uses->count * sizeof(struct sampled_use));
    bytes_add(block, channels->rows, channels->count * sizeof(struct sampled_channel));
    bytes_add(block, notes->data, notes->size);
    bytes_add(block, &(uint64_t){0}, -block->size % sizeof(uint64_t));
    table_clear(&exchanges);
}

struct held_rank held_unpack(const void *block)
{
    struct held_rank held = {block};
    held.exchanges = (const struct held_exchange *)(held.header + 1);
    held.uses = (const struct sampled_use *)(held.exchanges + held.header->exchange_count);
    held.channels = (const struct sampled_channel *)(held.uses + held.header->use_count);
    held.notes = held.channels + held.header->channel_count;
    return held;
}

bool held_fetch(struct shelf *shelf, int64_t rank, struct held_rank *held)
{
    size_t size;
    const void *block = shelf_fetch(shelf, rank, &size);
    if (block)
        *held = held_unpack(block);
    return block;
}

size_t held_seek(const struct held_rank *held, const struct exchange_key *key)
{
    size_t low = 0, high = held->header->exchange_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (exchange_keys_compare(&held->exchanges[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct held_exchange *held_find(const struct held_rank *held, const struct exchange_key *key)
{
    size_t at = held_seek(held, key);
    return at < held->header->exchange_count &&
                   exchange_keys_compare(&held->exchanges[at].key, key) == 0
               ? &held->exchanges[at]
               : NULL;
}

bool held_vouches_for(const struct held_rank *held, const struct exchange_key *key)
{
    if (held->header->sample.is_whole)
        return true;
    for (size_t i = 0; i < held->header->channel_count; i++) {
        const struct sampled_channel *channel = &held->channels[i];
        if (channel->kind == key->kind && channel->peer == key->peer &&
            (uint64_t)channel->communicator == key->communicator && channel->bucket == key->bucket)
            return channel->from <= key->number && key->number < channel->until;
    }
    return false;
}
