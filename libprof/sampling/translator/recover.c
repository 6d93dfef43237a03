#include "sampling/translator/recover.h"

#include "sampling/translator/system_call.h"

enum {
    FLAGS_OF_LAHF = 0xd5,
    OVERFLOW_FLAG_AT = 11,
};

static const uint8_t places[REGISTER_COUNT] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                               REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                               REG_R12, REG_R13, REG_R14, REG_R15};

static uintptr_t offset_of(const struct cache *cache, const mcontext_t *registers)
{
    return (uintptr_t)registers->gregs[REG_RIP] - (uintptr_t)cache->code;
}

enum whereabouts whereabouts_of(const struct cache *cache, const mcontext_t *registers)
{
    uintptr_t pc = (uintptr_t)registers->gregs[REG_RIP];
    return offset_of(cache, registers) < sizeof cache->code + sizeof cache->stubs  ? IN_COPY
           : pc >= (uintptr_t)system_call_begin && pc < (uintptr_t)system_call_end ? IN_SYSTEM_CALL
                                                                                   : IN_ORIGINAL;
}

static const struct mark *mark_at(const struct cache *cache, uintptr_t offset)
{
    uint32_t low = 0, high = cache->used.marks;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        *(cache->marks[middle].at <= offset ? &low : &high) = middle;
    }
    return &cache->marks[low];
}

void recover_registers(const struct cache *cache, mcontext_t *registers)
{
    greg_t *values = registers->gregs;
    uintptr_t offset = offset_of(cache, registers);
    if (offset >= CODE_BYTES) {
        values[REG_RIP] = (greg_t)cache->exits[(offset - CODE_BYTES) / STUB_BYTES].target;
        return;
    }
    const struct mark *mark = mark_at(cache, offset);
    if (mark->flags & MARK_FLAGS_IN_RAX)
        values[REG_EFL] = (values[REG_EFL] & ~(FLAGS_OF_LAHF | 1 << OVERFLOW_FLAG_AT)) |
                          (values[REG_RAX] >> 8 & FLAGS_OF_LAHF) |
                          (values[REG_RAX] & 1) << OVERFLOW_FLAG_AT;
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
        if (mark->saved & BIT(reg))
            values[places[reg]] = (greg_t)cache->saved[reg];
    uintptr_t pc = mark->flags & MARK_AT_TARGET ? cache->target
                   : mark->flags & MARK_AT_EXIT
                       ? cache->exits[cache->exit / sizeof(struct exit)].target
                       : mark->pc + (mark->flags & MARK_VERBATIM ? offset - mark->at : 0);
    values[REG_RIP] = (greg_t)pc;
}

static const struct block *loop_at(const struct cache *cache, uintptr_t offset)
{
    uint32_t low = 0, high = cache->used.blocks;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        *(cache->blocks[middle].code <= offset ? &low : &high) = middle;
    }
    while (!cache->blocks[low].stepping.stride) /* past its probes of elements */
        low--;
    return &cache->blocks[low];
}

void recover_turns(struct cache *cache, const mcontext_t *registers)
{
    uintptr_t offset = offset_of(cache, registers);
    if (offset >= CODE_BYTES || !(mark_at(cache, offset)->flags & MARK_IN_LOOP))
        return;
    const struct block *loop = loop_at(cache, offset);
    mcontext_t own = *registers;
    recover_registers(cache, &own);
    uintptr_t now = (uintptr_t)own.gregs[places[loop->stepping.translator]];
    uintptr_t way = now - cache->loop_entry;
    *cache_count_of(cache, loop) += loop->stepping.is_narrow ? (uintptr_t)(int32_t)way : way;
    cache->loop_entry = now;
}
