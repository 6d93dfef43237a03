/* A thread's cache: the copies of its code, with their counts. It is one mapping, so that the code
 * reaches all of it by relative addresses; and no other thread runs it, so counts need no lock. */
#ifndef SAMPLING_TRANSLATOR_CACHE_H
#define SAMPLING_TRANSLATOR_CACHE_H

#include "sampling/translator/decode.h"

#include <stddef.h>

enum {
    PAGE = 4096,
    CODE_BYTES = 8 << 20,
    CONSTANT_BYTES = 1 << 20,
    MOST_BLOCKS = 1 << 16,
    MOST_EXITS = 1 << 17,
    MOST_MARKS = 1 << 19,
    STUB_BYTES = 16,
    CHAINS = 1 << 14,
    LANDINGS = 1 << 16, /* by an address's low bits */
    /* A block ends where it crosses a multiple of this, so those that overlap end together. */
    BLOCK_SPAN = 8192,
};

enum mark_flag {
    MARK_VERBATIM = 1,     /* the program's address advances with the copy's */
    MARK_AT_TARGET = 2,    /* the program is at `target` */
    MARK_AT_EXIT = 4,      /* or at that of `exit` */
    MARK_FLAGS_IN_RAX = 8, /* as lahf and seto leave them */
    MARK_IN_LOOP = 16,     /* whose turns since `loop_entry` are yet to be counted */
};

/* What the program's state is at each instruction from `at` up to the next mark. */
struct mark {
    uintptr_t pc;
    uint32_t at;
    uint16_t saved; /* registers whose values lie in `saved` */
    uint8_t flags;
};

struct block {
    struct counted_block counted;
    uintptr_t pc;
    uint32_t code, next; /* `next` is in its chain, from 1 */
    /* A block that loops on itself counts how far this register has gone, at no cost to a turn. */
    struct stepping stepping;
};

/* A jump to code that has no copy yet. It leads to a stub of the same number. */
struct exit {
    uintptr_t target;
    uint32_t jump_end;
    bool is_final; /* the target must run in place */
};

struct usage {
    uint32_t code, constants, blocks, exits, marks;
};

struct cache {
    struct translator_face face;
    void *host_context;
    bool is_stale;
    struct usage used;
    struct usage lasting; /* without the lead-in, of which there is one at a time */
    struct usage fixed;   /* by the routines, which never change */
    struct {
        uint32_t miss, gate, after_request, leave, after_system_call;
    } routines;

    /* For the code. */
    _Alignas(64) uintptr_t saved[REGISTER_COUNT];
    uintptr_t target, loop_entry;
    uint32_t exit; /* as an offset in `exits`, whose first is not used */
    uint8_t is_awkward[256];
    _Alignas(PAGE) uint32_t landings[LANDINGS]; /* offsets in `code`, where 0 is the miss */
    uint64_t counts[MOST_BLOCKS];
    uint8_t constants[CONSTANT_BYTES];
    struct exit exits[MOST_EXITS];

    uint64_t collected[MOST_BLOCKS]; /* as a count cannot be reset under its thread's feet */
    uint32_t chains[CHAINS];
    struct block blocks[MOST_BLOCKS];
    struct mark marks[MOST_MARKS];
    struct instruction decoded[BLOCK_SPAN];

    _Alignas(PAGE) uint8_t code[CODE_BYTES];
    uint8_t stubs[MOST_EXITS][STUB_BYTES];
};

extern const struct translator_host *host;

/* Returns NULL if the system gives no such memory. */
struct cache *cache_create(void *host_context);

/* Books its counts, and drops all copies. */
void cache_reset(struct cache *cache);

void cache_invalidate(struct cache *cache);
void cache_collect(struct cache *cache);

/* Whether a block of so many instructions is sure to fit. */
bool cache_has_room(const struct cache *cache, size_t instructions);

/* Returns the block that begins at `pc`, or NULL. */
const struct block *cache_find(const struct cache *cache, uintptr_t pc);

/* Adds one whose code comes next. Only after cache_index can it be found. */
struct block *cache_add(struct cache *cache, uintptr_t pc, struct counted_block counted);
void cache_index(struct cache *cache, struct block *block);

static inline uint64_t *cache_count_of(struct cache *cache, const struct block *block)
{
    return &cache->counts[block - cache->blocks];
}

#endif
