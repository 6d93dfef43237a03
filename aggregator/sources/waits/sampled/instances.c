#include "sources/waits/sampled/instances.h"

#include "sources/waits/sampled/pooling.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_INSTANCES = 1 << 16,
    /* An instance counts as this, shared among its members. */
    WHOLE_INSTANCE = MOST_RANKS,
    PRIORITY_CLASSES = 62, /* by the power of two */
};

struct row_key {
    uint64_t communicator;
    int64_t number;
};

/* The members of a communicator that are known to have given its collectives their chance. */
struct vouchers {
    struct row_key key; /* its number is 0 */
    int64_t ranks;
    int64_t from, until;  /* the numbers for which all of them do */
    int64_t threshold_ns; /* the highest of theirs */
};

/* Of rows that begin with a row_key. */
struct keyed {
    struct table rows;
    uint32_t *slots;
    size_t slot_count;
};

/* Sums over ranks. */
struct census {
    int64_t by_priority[PRIORITY_CLASSES];
    int64_t whole_ranks;
};

struct instances {
    const struct clocks *clocks;
    struct census census;
    int64_t floor_ns;
    struct keyed instances, vouchers;
    struct {
        int64_t launched, threshold_ns;
    } highest; /* of any rank */
};

static const struct schema instance_schema = {.row_size = sizeof(struct instance)},
                           vouchers_schema = {.row_size = sizeof(struct vouchers)};

static uint32_t *slot_of(const struct keyed *keyed, const struct row_key *key)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (key->communicator ^ key->communicator >> 32) * odd + (uint64_t)key->number;
    for (size_t at = (hash ^ hash >> 32) * odd >> 32;; at++) {
        uint32_t *slot = &keyed->slots[at & (keyed->slot_count - 1)];
        const struct row_key *other = *slot ? table_row(&keyed->rows, *slot - 1) : key;
        if (other->communicator == key->communicator && other->number == key->number)
            return slot;
    }
}

static void *keyed_find(const struct keyed *keyed, const struct row_key *key)
{
    uint32_t row = keyed->slot_count ? *slot_of(keyed, key) : 0;
    return row ? table_row(&keyed->rows, row - 1) : NULL;
}

static void keyed_append(struct keyed *keyed, const void *row)
{
    size_t indexed = keyed->rows.count;
    table_append(&keyed->rows, row);
    if (2 * keyed->rows.count > keyed->slot_count) {
        free(keyed->slots);
        keyed->slot_count = keyed->slot_count ? 2 * keyed->slot_count : 64;
        keyed->slots = xcalloc(keyed->slot_count, sizeof *keyed->slots);
        indexed = 0;
    }
    for (; indexed < keyed->rows.count; indexed++)
        *slot_of(keyed, table_row(&keyed->rows, indexed)) = (uint32_t)indexed + 1;
}

static void keyed_clear(struct keyed *keyed)
{
    table_clear(&keyed->rows);
    free(keyed->slots);
    *keyed = (struct keyed){keyed->rows};
}

struct instances *instances_create(void)
{
    struct instances *instances = xcalloc(1, sizeof *instances);
    instances->instances.rows.schema = &instance_schema;
    instances->vouchers.rows.schema = &vouchers_schema;
    return instances;
}

static void forget(void *context)
{
    struct instances *instances = context;
    keyed_clear(&instances->instances);
    keyed_clear(&instances->vouchers);
}

void instances_destroy(struct instances *instances)
{
    if (instances)
        forget(instances);
    free(instances);
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static double priority_of(const struct held_exchange *exchange)
{
    return (double)exchange->weight_ns / held_draw(exchange);
}

static size_t first_collective(const struct held_rank *rank)
{
    return held_seek(rank, &(struct exchange_key){0, NOT_KNOWN, SAMPLED_ALL, 0, INT64_MIN});
}

void instances_count(struct instances *instances, const struct held_rank *rank)
{
    instances->census.whole_ranks += rank->header->sample.is_whole != 0;
    for (size_t i = first_collective(rank); i < rank->header->exchange_count; i++) {
        const struct held_exchange *exchange = &rank->exchanges[i];
        int class = ilogb(fmax(priority_of(exchange), 1));
        if (class < PRIORITY_CLASSES)
            instances->census.by_priority[class] += WHOLE_INSTANCE / larger(exchange->members, 1);
    }
}

bool instances_settle(struct instances *instances, const struct crew *crew,
                      const struct clocks *clocks)
{
    struct census *census = &instances->census;
    instances->clocks = clocks;
    if (!pool_sums(crew, (int64_t *)census, sizeof *census / sizeof(int64_t)))
        return false;
    int64_t above = 0;
    for (int class = PRIORITY_CLASSES - 1; class >= 0 && !instances->floor_ns; class --) {
        above += census->by_priority[class];
        if (above / WHOLE_INSTANCE > MOST_INSTANCES)
            instances->floor_ns = INT64_C(2) << class;
    }
    return true;
}

int64_t instances_threshold_ns(const struct instances *instances, const struct held_rank *rank)
{
    return larger(rank->header->sample.threshold_ns[SAMPLE_OF_COLLECTIVES], instances->floor_ns);
}

static bool passes(const struct instances *instances, const struct held_exchange *exchange)
{
    return priority_of(exchange) >= (double)instances->floor_ns;
}

static bool is_later(const struct arrival *a, const struct arrival *b)
{
    return a->posted_ns != b->posted_ns ? a->posted_ns > b->posted_ns
           : a->rank != b->rank         ? a->rank > b->rank
                                        : a->exchange > b->exchange;
}

static void add_instance(struct instances *instances, const struct instance *more)
{
    struct instance *sum =
        keyed_find(&instances->instances, &(struct row_key){more->communicator, more->number});
    if (!sum) {
        keyed_append(&instances->instances, more);
        return;
    }
    sum->is_unsure =
        sum->is_unsure || more->is_unsure || sum->kind != more->kind ||
        sum->members != more->members ||
        (sum->root.rank != NOT_KNOWN && more->root.rank != NOT_KNOWN) ||
        clocks_doubt_ns(instances->clocks, sum->last.clock, more->last.clock) == NOT_KNOWN;
    sum->kept += more->kept;
    sum->returned_ns = larger(sum->returned_ns, more->returned_ns);
    sum->least_chance = fmin(sum->least_chance, more->least_chance);
    if (more->root.rank != NOT_KNOWN)
        sum->root = more->root;
    if (is_later(&more->last, &sum->last)) {
        sum->last = more->last;
        sum->last_position = more->last_position;
    }
}

static void add_vouchers(struct instances *instances, const struct vouchers *more)
{
    struct vouchers *sum = keyed_find(&instances->vouchers, &more->key);
    if (!sum) {
        keyed_append(&instances->vouchers, more);
        return;
    }
    sum->ranks += more->ranks;
    sum->from = larger(sum->from, more->from);
    sum->until = sum->until < more->until ? sum->until : more->until;
    sum->threshold_ns = larger(sum->threshold_ns, more->threshold_ns);
}

static void add_exchange(struct instances *instances, const struct held_rank *rank,
                         const struct clock_map *map, size_t at)
{
    const struct held_exchange *exchange = &rank->exchanges[at];
    struct arrival arrival = {
        aligned_ns(map, exchange->posted_ns), (uint64_t)rank->header->sample.clock,
        chance_of(exchange->weight_ns, instances_threshold_ns(instances, rank),
                  held_draw(exchange)),
        (int32_t)rank->header->rank, (int32_t)at};
    bool is_root = (exchange->kind == SAMPLED_FROM_ROOT || exchange->kind == SAMPLED_TO_ROOT) &&
                   exchange->peer == rank->header->rank;
    add_instance(instances,
                 &(struct instance){.communicator = exchange->key.communicator,
                                    .number = exchange->key.number,
                                    .last = arrival,
                                    .root = is_root ? arrival : (struct arrival){.rank = NOT_KNOWN},
                                    .returned_ns = exchange->entry_ns > exchange->posted_ns
                                                       ? aligned_ns(map, exchange->entry_ns)
                                                       : 0,
                                    .least_chance = arrival.chance,
                                    .kept = 1,
                                    .members = exchange->members,
                                    .last_position = exchange->peer,
                                    .kind = exchange->kind});
}

void instances_add(struct instances *instances, const struct held_rank *rank)
{
    const struct held_header *header = rank->header;
    const struct clock_map *map = clocks_map(instances->clocks, (uint64_t)header->sample.clock);
    int64_t threshold_ns = instances_threshold_ns(instances, rank);
    instances->highest.launched = larger(instances->highest.launched, header->launched);
    instances->highest.threshold_ns = larger(instances->highest.threshold_ns, threshold_ns);

    const struct held_exchange *previous = NULL;
    for (size_t i = first_collective(rank); i < header->exchange_count; i++) {
        const struct held_exchange *exchange = &rank->exchanges[i];
        uint64_t communicator = exchange->key.communicator;
        if (header->sample.is_whole && (!previous || previous->key.communicator != communicator))
            add_vouchers(instances,
                         &(struct vouchers){{communicator}, 1, 0, INT64_MAX, threshold_ns});
        if (passes(instances, exchange))
            add_exchange(instances, rank, map, i);
        previous = exchange;
    }
    for (size_t i = 0; !header->sample.is_whole && i < header->channel_count; i++) {
        const struct sampled_channel *channel = &rank->channels[i];
        if (channel->kind == SAMPLED_ALL)
            add_vouchers(instances, &(struct vouchers){{(uint64_t)channel->communicator},
                                                       1,
                                                       channel->from,
                                                       channel->until,
                                                       threshold_ns});
    }
}

static void pack(struct bytes *bytes, void *context)
{
    const struct instances *instances = context;
    bytes_add(bytes, &instances->highest, sizeof instances->highest);
    table_pack(&instances->instances.rows, bytes);
    table_pack(&instances->vouchers.rows, bytes);
}

static void absorb(const char *data, void *context)
{
    struct instances *instances = context;
    const int64_t *highest = (const int64_t *)data;
    instances->highest.launched = larger(instances->highest.launched, highest[0]);
    instances->highest.threshold_ns = larger(instances->highest.threshold_ns, highest[1]);
    struct table more = {&instance_schema}, vouchers = {&vouchers_schema};
    table_unpack(table_unpack(data + sizeof instances->highest, &more), &vouchers);
    FOR_EACH_ROW (const struct instance, row, &more)
        add_instance(instances, row);
    FOR_EACH_ROW (const struct vouchers, row, &vouchers)
        add_vouchers(instances, row);
    table_clear(&more);
    table_clear(&vouchers);
}

bool instances_agree(struct instances *instances, const struct crew *crew)
{
    return pool_all(crew, &(struct reduction){absorb, pack, instances}, forget);
}

const struct instance *instances_find(const struct instances *instances,
                                      const struct held_exchange *exchange)
{
    struct row_key key = {exchange->key.communicator, exchange->key.number};
    return passes(instances, exchange) ? keyed_find(&instances->instances, &key) : NULL;
}

int64_t instances_absent_below_ns(const struct instances *instances,
                                  const struct instance *instance)
{
    const struct vouchers *vouchers =
        keyed_find(&instances->vouchers, &(struct row_key){instance->communicator});
    if (vouchers && vouchers->ranks == instance->members && vouchers->from <= instance->number &&
        instance->number < vouchers->until)
        return vouchers->threshold_ns;
    return instances->census.whole_ranks == instances->highest.launched
               ? instances->highest.threshold_ns
               : NOT_KNOWN;
}
