#include "sampling/translator/emit.h"

#include <string.h>

enum {
    REX_W = 0x48,
    CACHE_LINE = 64,
};

void emit(struct cache *cache, const void *bytes, size_t size)
{
    memcpy(cache->code + cache->used.code, bytes, size);
    cache->used.code += (uint32_t)size;
}

void emit_word(struct cache *cache, uint32_t word)
{
    emit(cache, &word, sizeof word);
}

void emit_mark(struct cache *cache, uintptr_t pc, unsigned saved, unsigned flags)
{
    uint32_t at = cache->used.code;
    const struct mark *last = cache->used.marks ? &cache->marks[cache->used.marks - 1] : NULL;
    if (last && last->flags == flags && last->saved == saved &&
        last->pc + (flags & MARK_VERBATIM ? at - last->at : 0) == pc)
        return;
    cache->marks[cache->used.marks++] = (struct mark){pc, at, (uint16_t)saved, (uint8_t)flags};
}

void emit_distance(struct cache *cache, const void *address, size_t tail_size)
{
    uintptr_t end = (uintptr_t)(cache->code + cache->used.code + sizeof(uint32_t) + tail_size);
    emit_word(cache, (uint32_t)((uintptr_t)address - end));
}

static void emit_with_address(struct cache *cache, uint8_t opcode, unsigned reg,
                              const void *address)
{
    emit(cache, BYTES(REX_W | reg >> 3 << 2, opcode, (reg & 7) << 3 | RBP));
    emit_distance(cache, address, 0);
}

void emit_load(struct cache *cache, unsigned to, const void *from)
{
    emit_with_address(cache, 0x8b, to, from);
}

void emit_store(struct cache *cache, const void *to, unsigned from)
{
    emit_with_address(cache, 0x89, from, to);
}

void emit_address(struct cache *cache, unsigned to, const void *address)
{
    emit_with_address(cache, 0x8d, to, address);
}

void emit_constant(struct cache *cache, unsigned to, uintptr_t value)
{
    emit(cache, BYTES(REX_W | to >> 3, 0xb8 | (to & 7)));
    emit(cache, &value, sizeof value);
}

void emit_save(struct cache *cache, unsigned registers)
{
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
        if (registers & BIT(reg))
            emit_store(cache, &cache->saved[reg], reg);
}

void emit_restore(struct cache *cache, unsigned registers)
{
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
        if (registers & BIT(reg))
            emit_load(cache, reg, &cache->saved[reg]);
}

void emit_sum(struct cache *cache, unsigned to, unsigned first, unsigned second, int8_t offset)
{
    emit(cache, BYTES(REX_W | to >> 3 << 2 | second >> 3 << 1 | first >> 3, 0x8d,
                      0x44 | (to & 7) << 3, (second & 7) << 3 | (first & 7), (uint8_t)offset));
}

void emit_set_inside(struct cache *cache, bool is_inside)
{
    emit(cache, BYTES(0xc6, 0x05));
    emit_distance(cache, (const void *)&cache->face.is_inside, 1);
    emit(cache, BYTES(is_inside));
}

void emit_jump(struct cache *cache, const void *to)
{
    emit(cache, BYTES(0xe9));
    emit_distance(cache, to, 0);
}

void emit_alignment(struct cache *cache, uintptr_t pc)
{
    size_t left = (pc - cache->used.code) % CACHE_LINE;
    for (; left >= 8; left -= 8)
        emit(cache, BYTES(0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0));
    while (left--)
        emit(cache, BYTES(left ? 0x66 : 0x90));
}

const void *emit_data(struct cache *cache, const void *bytes, size_t size)
{
    uint32_t alignment = sizeof(uintptr_t);
    while (alignment < size)
        alignment *= 2;
    uint32_t at = (cache->used.constants + alignment - 1) & -alignment;
    cache->used.constants = at + (uint32_t)size;
    return memcpy(cache->constants + at, bytes, size);
}

void patch_jump(struct cache *cache, uint32_t jump_end, const void *to)
{
    uint32_t distance = (uint32_t)((const uint8_t *)to - (cache->code + jump_end));
    memcpy(cache->code + jump_end - sizeof distance, &distance, sizeof distance);
}

uint32_t emit_short_jump(struct cache *cache, uint8_t opcode)
{
    emit(cache, BYTES(opcode, 0));
    return cache->used.code;
}

void land_short_jump(struct cache *cache, uint32_t jump_end)
{
    cache->code[jump_end - 1] = (uint8_t)(cache->used.code - jump_end);
}
