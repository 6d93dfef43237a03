#include "sampling/translator/probes.h"

#include "sampling/translator/emit.h"

void probe_runs(struct cache *cache, uintptr_t pc, uint64_t *count)
{
    emit_mark(cache, pc, 0, 0);
    emit(cache, BYTES(0x48, 0xff, 0x05)); /* inc */
    emit_distance(cache, count, 0);
}

static void borrow(struct cache *cache, uintptr_t pc, unsigned registers, unsigned flags)
{
    emit_mark(cache, pc, 0, flags);
    emit_save(cache, registers);
    emit_mark(cache, pc, registers, flags);
}

void probe_runs_carefully(struct cache *cache, uintptr_t pc, uint64_t *count)
{
    borrow(cache, pc, BIT(RAX), 0);
    emit_load(cache, RAX, count);
    emit(cache, BYTES(0x48, 0x8d, 0x40, 1)); /* lea rax, [rax + 1] */
    emit_store(cache, count, RAX);
    emit_restore(cache, BIT(RAX));
}

/* Into rcx, a bit for each lane. */
static void emit_read_mask(struct cache *cache, const struct elements *elements)
{
    uint8_t modrm = 0xc0 | RCX << 3 | (elements->source & 7);
    if (elements->kind == ELEMENTS_BY_VECTOR) { /* vmovmskps or vmovmskpd, of a whole ymm */
        emit(cache, BYTES(0xc4, elements->source < 8 ? 0xe1 : 0xc1,
                          0x78 | (elements->lanes * elements->lane_bytes > 16) << 2 |
                              (elements->lane_bytes == 8),
                          0x50, modrm));
    } else if (elements->lanes <= 16) {
        emit(cache, BYTES(0xc5, 0xf8, 0x93, modrm)); /* kmovw */
    } else {
        emit(cache, BYTES(0xc4, 0xe1, elements->lanes > 32 ? 0xfb : 0x7b, 0x93, modrm));
    }
    if (elements->lanes < 16) {
        emit(cache, BYTES(0x81, 0xe1)); /* and ecx */
        emit_word(cache, BIT(elements->lanes) - 1);
    }
}

void probe_elements(struct cache *cache, uintptr_t pc, unsigned flags,
                    const struct elements *elements, uint64_t *count)
{
    const unsigned borrowed = BIT(RAX) | BIT(RCX);
    borrow(cache, pc, borrowed, flags);
    emit(cache, BYTES(0x9f, 0x0f, 0x90, 0xc0)); /* lahf; seto al */
    emit_mark(cache, pc, borrowed, flags | MARK_FLAGS_IN_RAX);
    if (elements->kind != ELEMENTS_BY_REPEAT) {
        emit_read_mask(cache, elements);
        emit(cache, BYTES(0xf3, 0x48, 0x0f, 0xb8, 0xc9)); /* popcnt rcx, rcx */
    }
    emit(cache, BYTES(0x48, 0x01, 0x0d)); /* add [count], rcx */
    emit_distance(cache, count, 0);
    emit(cache, BYTES(0x3c, 0x81, 0x9e)); /* cmp al, -127 overflows just if al is 1; sahf */
    emit_mark(cache, pc, borrowed, flags);
    emit_restore(cache, borrowed);
}

void probe_loop_entry(struct cache *cache, const struct block *block)
{
    emit_mark(cache, block->pc, 0, 0);
    emit_store(cache, &cache->loop_entry, block->stepping.translator);
}

void probe_loop_exit(struct cache *cache, uintptr_t pc, const struct block *block)
{
    unsigned translator = block->stepping.translator;
    unsigned way = translator == RAX ? RDX : RAX, sum = translator == RCX ? RDX : RCX;
    borrow(cache, pc, BIT(way) | BIT(sum), 0);
    emit_load(cache, way, &cache->loop_entry);
    emit(cache, BYTES(0x48, 0xf7, 0xd0 | way)); /* not */
    emit_sum(cache, way, translator, way, 1);
    if (block->stepping.is_narrow)
        emit(cache, BYTES(0x48, 0x63, 0xc0 | way << 3 | way)); /* movsxd */
    emit_load(cache, sum, cache_count_of(cache, block));
    emit_sum(cache, sum, sum, way, 0);
    emit_store(cache, cache_count_of(cache, block), sum);
    emit_restore(cache, BIT(way) | BIT(sum));
}
