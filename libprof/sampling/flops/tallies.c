#include "sampling/flops/tallies.h"

#include "core/map.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/process.h"
#include "core/stacks/cfi.h"

enum {
    CHAINS = 1 << 15,
    SHARE_OF_JOURNAL = 4,
    /* Start-up runs much code a few times, and must leave room for what comes after it. */
    FEW_RUNS = 64,
};

static struct {
    uint32_t *chains;
    struct journal_flop_windows *totals;
    struct journal_tallies *chunk;
    uint32_t bytes;
} table;

static struct journal_tally *tally_at(uint32_t offset)
{
    return (struct journal_tally *)((char *)process.journal.header + offset);
}

/* The process is locked. */
static void *append(size_t size)
{
    struct journal_header *header = process.journal.header;
    struct journal_record *record =
        table.bytes + size <= options.journal_bytes / SHARE_OF_JOURNAL &&
                header->used < options.journal_bytes / 4 * 3
            ? journal_append(&process.journal, size)
            : NULL;
    if (record) {
        table.bytes += record->size;
        header->sample_bytes += record->size;
    }
    return record;
}

static bool replace_chunk(const struct journal_tallies *full)
{
    if (table.chunk != full)
        return true;
    struct journal_tallies *chunk = append(sizeof *chunk);
    if (chunk) {
        journal_publish(&chunk->record, RECORD_TALLIES);
        __atomic_store_n(&table.chunk, chunk, __ATOMIC_RELEASE);
    }
    return chunk;
}

static struct journal_tally *take_tally(void)
{
    for (;;) {
        struct journal_tallies *chunk = __atomic_load_n(&table.chunk, __ATOMIC_ACQUIRE);
        uint32_t index = chunk->taken < TALLIES_IN_CHUNK
                             ? __atomic_fetch_add(&chunk->taken, 1, __ATOMIC_RELAXED)
                             : TALLIES_IN_CHUNK;
        if (index < TALLIES_IN_CHUNK)
            return &chunk->tallies[index];
        if (table.totals->is_full || !process_try_lock())
            return NULL;
        table.totals->is_full = !replace_chunk(chunk);
        process_unlock();
    }
}

static uint32_t *chain_of(const struct journal_tally *key)
{
    uint64_t place = (uint64_t)key->module << 32 | key->shape.start;
    return &table.chains[hash_word(hash_word(place) + key->region) % CHAINS];
}

static struct journal_tally *find(const struct journal_tally *key)
{
    for (uint32_t at = __atomic_load_n(chain_of(key), __ATOMIC_ACQUIRE); at;
         at = tally_at(at)->next) {
        struct journal_tally *tally = tally_at(at);
        if (tally->shape.start == key->shape.start && tally->module == key->module &&
            tally->region == key->region && tally->shape.kind == key->shape.kind &&
            tally->shape.length == key->shape.length && tally->shape.target == key->shape.target &&
            memcmp(&tally->shape.work, &key->shape.work, sizeof key->shape.work) == 0)
            return tally;
    }
    return NULL;
}

/* Two threads may each add the same one, which the sealer takes as one. */
static struct journal_tally *add(struct journal_tally key)
{
    struct journal_tally *tally = take_tally();
    if (!tally)
        return NULL;
    uint32_t *chain = chain_of(&key), head = __atomic_load_n(chain, __ATOMIC_ACQUIRE);
    uint8_t kind = key.shape.kind;
    key.shape.kind = TALLY_UNFINISHED;
    *tally = key;
    __atomic_store_n(&tally->shape.kind, kind, __ATOMIC_RELEASE);
    do
        tally->next = head;
    while (!__atomic_compare_exchange_n(chain, &head, process_offset_of(tally), true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED));
    return tally;
}

static const struct tally_shape remainders[] = {
    {.kind = TALLY_ELEMENTS, .work = {.single_flops = 1}},
    {.kind = TALLY_ELEMENTS, .work = {.double_flops = 1}},
    {.kind = TALLY_ELEMENTS, .work = {.vector_flops = 1}},
    {.kind = TALLY_ELEMENTS, .work = {.bytes = 1}},
    {.kind = TALLY_TIME},
    {.kind = TALLY_MISSED_TIME},
};

enum {
    REMAINDER_COUNT = sizeof remainders / sizeof *remainders
};

struct journal_flop_windows *tallies_totals(void)
{
    struct journal_flop_windows *totals = __atomic_load_n(&table.totals, __ATOMIC_ACQUIRE);
    if (totals || !process_try_lock())
        return totals;
    if (!table.chains)
        table.chains = memory_get(CHAINS * sizeof *table.chains);
    if (!table.totals && table.chains && replace_chunk(NULL) && (totals = append(sizeof *totals))) {
        /* First, so that there are always these to fall back on. */
        for (size_t i = 0; i < REMAINDER_COUNT; i++)
            add((struct journal_tally){remainders[i]});
        journal_publish(&totals->record, RECORD_FLOP_WINDOWS);
        __atomic_store_n(&table.totals, totals, __ATOMIC_RELEASE);
    }
    process_unlock();
    return table.totals;
}

static void add_count(struct journal_tally *tally, const struct tallier *tallier, uint64_t count)
{
    __atomic_fetch_add(&tally->count, count, __ATOMIC_RELAXED);
    uint64_t bit = UINT64_C(1) << tallier->number % 64;
    if (!(tally->threads & bit))
        __atomic_fetch_or(&tally->threads, bit, __ATOMIC_RELAXED);
}

static void add_to_remainders(const struct tallier *tallier, const struct tally_shape *shape,
                              uint64_t count)
{
    const uint64_t amounts[REMAINDER_COUNT] = {
        shape->work.single_flops, shape->work.double_flops,  shape->work.vector_flops,
        shape->work.bytes,        shape->kind == TALLY_TIME, shape->kind == TALLY_MISSED_TIME};
    for (size_t i = 0; i < REMAINDER_COUNT; i++) {
        if (!amounts[i])
            continue;
        struct journal_tally key = {remainders[i], tallier->region}, *tally = find(&key);
        if (!tally && !(tally = add(key)))
            tally = find(&(struct journal_tally){remainders[i]});
        add_count(tally, tallier, amounts[i] * count);
    }
}

static uint32_t quarters_used(void)
{
    return table.bytes / (options.journal_bytes / SHARE_OF_JOURNAL / 4);
}

static bool deserves_room(const struct tally_shape *shape, uint64_t count)
{
    uint32_t quarters = quarters_used();
    return quarters < 1 || shape->work.single_flops || shape->work.double_flops ||
           shape->kind >= TALLY_TIME || (quarters < 3 && count >= FEW_RUNS);
}

static uint32_t entry_of(struct peeker *peeker, const struct module *module, uint32_t place)
{
    struct recipe unused;
    uintptr_t entry = 0;
    if (module_is_loaded(peeker, module))
        cfi_find(peeker, module->frame_index, module->base + place, &unused, &entry);
    return entry ? (uint32_t)(entry - module->base) : 0;
}

void tallies_add(struct tallier *tallier, struct module *module, const struct tally_shape *shape,
                 uint64_t count, uint32_t *hint)
{
    struct journal_tally *tally = *hint ? tally_at(*hint) : NULL;
    if (!tally || tally->region != tallier->region) {
        struct journal_tally key = {*shape, tallier->region, module ? module_record(module) : 0};
        tally = key.module ? find(&key) : NULL;
        if (!tally && key.module && shape->kind == TALLY_TIME && quarters_used() >= 2) {
            key.shape.target = 0;
            tally = find(&key);
        }
        if (!tally && key.module && deserves_room(shape, count)) {
            key.entry = entry_of(&tallier->peeker, module, shape->start);
            tally = add(key);
        }
    }
    *hint = tally ? process_offset_of(tally) : 0;
    if (tally)
        add_count(tally, tallier, count);
    else
        add_to_remainders(tallier, shape, count);
}

void tallies_forget(void)
{
    memory_release(table.chains, CHAINS * sizeof *table.chains);
    table.chains = NULL;
    table.totals = NULL;
    table.chunk = NULL;
    table.bytes = 0;
}
