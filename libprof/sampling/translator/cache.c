#include "sampling/translator/cache.h"

#include "journal/system.h"

#include <string.h>

enum {
    /* The most that one instruction's copy takes; a block's ends take that of a few more. */
    CODE_FOR_INSTRUCTION = 160,
    CONSTANTS_FOR_INSTRUCTION = 128,
    MARKS_FOR_INSTRUCTION = 10,
    INSTRUCTIONS_FOR_ENDS = 8,
    COUNTS_AT_A_GLANCE = 64,
};

const struct translator_host *host;

struct cache *cache_create(void *host_context)
{
    struct cache *cache = host->get_memory(host_context, sizeof *cache);
    if (!cache)
        return NULL;
    syscall(SYS_madvise, cache, sizeof *cache, (long)MADV_NOHUGEPAGE);
    if (syscall(SYS_mprotect, cache->code, sizeof cache->code + sizeof cache->stubs,
                (long)(PROT_READ | PROT_WRITE | PROT_EXEC)) < 0)
        return NULL;
    cache->host_context = host_context;
    cache->used.exits = 1;
    return cache;
}

/* Only entries that are set are written, so that the rest stay without pages. */
static void clear_landings(struct cache *cache)
{
    if (syscall(SYS_madvise, cache->landings, sizeof cache->landings, (long)MADV_DONTNEED) == 0)
        return;
    for (size_t i = 0; i < LANDINGS; i++) /* the program has locked its memory */
        if (__atomic_load_n(&cache->landings[i], __ATOMIC_RELAXED))
            __atomic_store_n(&cache->landings[i], 0, __ATOMIC_RELAXED);
}

void cache_invalidate(struct cache *cache)
{
    __atomic_store_n(&cache->is_stale, true, __ATOMIC_SEQ_CST);
    clear_landings(cache);
}

void cache_reset(struct cache *cache)
{
    __atomic_store_n(&cache->is_stale, false, __ATOMIC_SEQ_CST);
    cache_collect(cache);
    clear_landings(cache);
    for (uint32_t i = 0; i < cache->used.blocks; i++)
        cache->chains[cache->blocks[i].pc % CHAINS] = 0;
    memset(cache->counts, 0, cache->used.blocks * sizeof *cache->counts);
    memset(cache->collected, 0, cache->used.blocks * sizeof *cache->collected);
    cache->used = cache->lasting = cache->fixed;
}

static void collect_block(struct cache *cache, uint32_t index)
{
    uint64_t count = __atomic_load_n(&cache->counts[index], __ATOMIC_RELAXED);
    int64_t change = (int64_t)(count - cache->collected[index]);
    if (!change)
        return;
    struct block *block = &cache->blocks[index];
    cache->collected[index] = count;
    if (block->stepping.stride)
        change /= block->stepping.stride;
    if (change > 0)
        host->book(cache->host_context, &block->counted, (uint64_t)change);
}

void cache_collect(struct cache *cache)
{
    for (uint32_t first = 0; first < cache->used.blocks; first += COUNTS_AT_A_GLANCE)
        if (memcmp(&cache->counts[first], &cache->collected[first],
                   COUNTS_AT_A_GLANCE * sizeof *cache->counts) != 0)
            for (uint32_t i = first; i < first + COUNTS_AT_A_GLANCE; i++)
                collect_block(cache, i);
}

bool cache_has_room(const struct cache *cache, size_t instructions)
{
    const struct usage *used = &cache->used;
    size_t count = instructions + INSTRUCTIONS_FOR_ENDS;
    /* Only an instruction of at least six bytes has a constant. */
    size_t with_constants = count < BLOCK_SPAN / 4 ? count : BLOCK_SPAN / 4;
    return used->code + count * CODE_FOR_INSTRUCTION <= CODE_BYTES &&
           used->constants + with_constants * CONSTANTS_FOR_INSTRUCTION <= CONSTANT_BYTES &&
           used->marks + count * MARKS_FOR_INSTRUCTION <= MOST_MARKS &&
           used->blocks + count <= MOST_BLOCKS && used->exits + INSTRUCTIONS_FOR_ENDS <= MOST_EXITS;
}

const struct block *cache_find(const struct cache *cache, uintptr_t pc)
{
    for (uint32_t at = cache->chains[pc % CHAINS]; at; at = cache->blocks[at - 1].next)
        if (cache->blocks[at - 1].pc == pc)
            return &cache->blocks[at - 1];
    return NULL;
}

struct block *cache_add(struct cache *cache, uintptr_t pc, struct counted_block counted)
{
    struct block *block = &cache->blocks[cache->used.blocks++];
    *block = (struct block){counted, pc, cache->used.code};
    return block;
}

void cache_index(struct cache *cache, struct block *block)
{
    block->next = cache->chains[block->pc % CHAINS];
    cache->chains[block->pc % CHAINS] = (uint32_t)(block - cache->blocks) + 1;
}
