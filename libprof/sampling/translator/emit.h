/* Appends machine code to a cache, which has room for it. Nothing here changes the flags. */
#ifndef SAMPLING_TRANSLATOR_EMIT_H
#define SAMPLING_TRANSLATOR_EMIT_H

#include "sampling/translator/cache.h"

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

void emit(struct cache *cache, const void *bytes, size_t size);
void emit_word(struct cache *cache, uint32_t word);

/* Says what the program's state is from here on; see struct mark. */
void emit_mark(struct cache *cache, uintptr_t pc, unsigned saved, unsigned flags);

/* Ends an instruction with the distance to `address`, and `tail_size` bytes that are yet to come.
 */
void emit_distance(struct cache *cache, const void *address, size_t tail_size);

/* Between a register and a word in the cache. */
void emit_load(struct cache *cache, unsigned to, const void *from);
void emit_store(struct cache *cache, const void *to, unsigned from);
void emit_address(struct cache *cache, unsigned to, const void *address);
void emit_constant(struct cache *cache, unsigned to, uintptr_t value);

/* Of each register in a mask, to and from `saved`. */
void emit_save(struct cache *cache, unsigned registers);
void emit_restore(struct cache *cache, unsigned registers);

/* to = first + second + offset. `second` is not rsp. */
void emit_sum(struct cache *cache, unsigned to, unsigned first, unsigned second, int8_t offset);

void emit_set_inside(struct cache *cache, bool is_inside);
void emit_jump(struct cache *cache, const void *to);

/* Pads with instructions that do nothing, until the code lies in its cache line as `pc` does. */
void emit_alignment(struct cache *cache, uintptr_t pc);

/* Returns the cache's own copy of some bytes. */
const void *emit_data(struct cache *cache, const void *bytes, size_t size);

/* Makes the jump that ends at that offset lead to `to`. */
void patch_jump(struct cache *cache, uint32_t jump_end, const void *to);

/* Emits a jump of one byte's reach, and returns what to give to land_short_jump. */
uint32_t emit_short_jump(struct cache *cache, uint8_t opcode);
void land_short_jump(struct cache *cache, uint32_t jump_end);

enum {
    JRCXZ = 0xe3
};

#endif
