#include "sources/waits/sampled/held.h"

#include "sources/waits/totals.h"
#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* Over three years. It keeps the sums of a damaged rank's times far from overflowing. */
#define LONGEST_NS INT64_C(100000000000000000)

static int64_t bounded_ns(double seconds)
{
    int64_t ns = whole_ns(seconds);
    return ns < LONGEST_NS ? ns : LONGEST_NS;
}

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

static int compare_uses(const void *first, const void *second)
{
    const struct held_use *a = first, *b = second;
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->node, b->node);
}

static bool fold_use(void *kept, const void *next)
{
    struct held_use *sum = kept;
    if (compare_uses(kept, next) != 0)
        return false;
    sum->time_ns += ((const struct held_use *)next)->time_ns;
    sum->time_ns = sum->time_ns < LONGEST_NS ? sum->time_ns : LONGEST_NS;
    return true;
}

static const struct schema use_schema = {.row_size = sizeof(struct held_use)},
                           exchange_schema = {.row_size = sizeof(struct held_exchange)};

static void gather_uses(const struct profile *rank, const struct call_finder *calls,
                        struct held_header *header, struct table *uses)
{
    FOR_EACH_ROW (const struct site_use_row, use, site_uses_table(rank)) {
        const struct site_key *site = &site_at(sites_table(rank), use->site)->key;
        enum unfound_time unfound = unfound_time_of(site);
        if (unfound == IS_TRANSFER)
            header->sure_transfer_ns =
                add_counts(header->sure_transfer_ns, bounded_ns(use->time_s));
        int64_t node =
            unfound == IS_UNDECIDED ? call_finder_node(calls, use->region, site->call) : NOT_KNOWN;
        if (node != NOT_KNOWN)
            *(struct held_use *)table_grow(uses, 1) =
                (struct held_use){.time_ns = bounded_ns(use->time_s),
                                  .call = text_hash(site->call),
                                  .node = (int32_t)node,
                                  .site = (int32_t)use->site,
                                  .is_synchronous_send = text_starts_with(site->call, "MPI_Ssend")};
    }
    table_fold(uses, compare_uses, fold_use);
}

static const struct site_key *site_of(const struct profile *rank, const struct held_use *use)
{
    return &site_at(sites_table(rank), use->site)->key;
}

/* A site that sealing has added to its call's others has no use of its own. */
static struct held_use *use_of(const struct profile *rank, const struct table *uses,
                               const struct sampled_exchange *row)
{
    if ((uint64_t)row->node >= rank->tree.count || !uses->count || row->site > INT32_MAX)
        return NULL;
    struct held_use key = {.node = (int32_t)row->node, .site = (int32_t)row->site};
    struct held_use *best = bsearch(&key, uses->rows, uses->count, sizeof key, compare_uses);
    if (best)
        return best;
    FOR_EACH_ROW (struct held_use, use, uses) {
        if (use->node != key.node)
            continue;
        if (strcmp(site_of(rank, use)->function, OTHER_SITES) == 0)
            return use;
        best = !best || use->time_ns > best->time_ns ? use : best;
    }
    return best;
}

static struct exchange_key key_of(const struct sampled_exchange *row)
{
    if (exchange_class(row->kind) == SAMPLE_OF_COLLECTIVES)
        return (struct exchange_key){(uint64_t)row->communicator, NOT_KNOWN, SAMPLED_ALL, 0,
                                     row->number};
    return (struct exchange_key){(uint64_t)row->communicator, (int32_t)row->peer,
                                 (uint16_t)row->kind, (uint16_t)tag_bucket((int32_t)row->tag),
                                 row->number};
}

static void gather_exchanges(const struct profile *rank, const struct table *uses,
                             struct table *exchanges)
{
    const struct table *rows = sampled_exchanges_table(rank);
    if (rows->count)
        table_grow(exchanges, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        const struct sampled_exchange *row = table_row(rows, i);
        struct held_use *use = use_of(rank, uses, row);
        if (use && !use->site_hash)
            use->site_hash = site_hash(site_of(rank, use));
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
            .use = use ? (int32_t)(use - (struct held_use *)uses->rows) : NOT_KNOWN,
            .row = (uint32_t)i,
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
    uint64_t rows = (uint64_t)rank->tree.count << 32 ^ sites_table(rank)->count;
    return rows * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)whole_ns(row->elapsed_s);
}

void held_pack(const struct profile *rank, const struct bytes *notes, struct bytes *block)
{
    const struct rank_row *row = rank->ranks.rows;
    const struct table *channels = sampled_channels_table(rank);
    struct held_header header = {.rank = row->rank,
                                 .launched = profile_launch(rank)->ranks,
                                 .sample = *(struct wait_sample *)wait_sample_table(rank)->rows,
                                 .window_ns = bounded_ns(row->window_s),
                                 .version = held_version(rank),
                                 .channel_count = channels->count,
                                 .notes_size = notes->size};
    struct table uses = {&use_schema}, exchanges = {&exchange_schema};
    struct call_finder calls;
    call_finder_create(&calls, &rank->tree);
    gather_uses(rank, &calls, &header, &uses);
    call_finder_destroy(&calls);
    gather_exchanges(rank, &uses, &exchanges);
    header.exchange_count = exchanges.count;
    header.use_count = uses.count;

    block->size = 0;
    bytes_add(block, &header, sizeof header);
    bytes_add(block, exchanges.rows, exchanges.count * sizeof(struct held_exchange));
    bytes_add(block, uses.rows, uses.count * sizeof(struct held_use));
    bytes_add(block, channels->rows, channels->count * sizeof(struct sampled_channel));
    bytes_add(block, notes->data, notes->size);
    bytes_add(block, &(uint64_t){0}, -block->size % sizeof(uint64_t));
    table_clear(&uses);
    table_clear(&exchanges);
}

struct held_rank held_unpack(const void *block)
{
    struct held_rank held = {block};
    held.exchanges = (const struct held_exchange *)(held.header + 1);
    held.uses = (const struct held_use *)(held.exchanges + held.header->exchange_count);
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
