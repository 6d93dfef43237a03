#include "sampling/translator/translate.h"

#include "sampling/translator/emit.h"
#include "sampling/translator/probes.h"
#include "sampling/translator/system_call.h"
#include "sampling/translator/transfers.h"

#include <string.h>

enum {
    /* What follows a branch is copied at once, which keeps the program's layout. */
    MOST_BLOCKS_IN_A_ROW = 12,
    COST_OF_BORROWING = 3,
    RETURN_OPCODE = 0xc3,
};

/* One block, as it is being copied. */
struct draft {
    struct cache *cache;
    const struct code_source *source;
    const struct instruction *first, *last;
    uintptr_t end;
    struct block *block; /* NULL for a lead-in */
    unsigned flags;      /* for its marks */
    unsigned added;
};

static bool scan(struct draft *d, uintptr_t pc)
{
    uintptr_t limit =
        (pc - d->source->base) / BLOCK_SPAN * BLOCK_SPAN + BLOCK_SPAN + d->source->base;
    struct instruction *next = d->cache->decoded;
    d->first = next;
    for (d->end = pc; d->end < limit && decode(d->end, d->source->code.end, next); next++) {
        d->last = next;
        d->end += next->length;
        if (next->flow != FLOW_PLAIN)
            break;
    }
    return d->end > pc;
}

static bool fits(const struct draft *d)
{
    return cache_has_room(d->cache, (size_t)(d->last - d->first) + 1);
}

static bool is_within_reach(const struct cache *cache, uintptr_t address)
{
    return address - (uintptr_t)cache->code + (1UL << 31) - CODE_BYTES <
           (1UL << 32) - 2UL * CODE_BYTES;
}

/* With its operand at `address`, which is within reach. */
static void copy_near(struct cache *cache, const struct instruction *instruction,
                      const void *address)
{
    const uint8_t *bytes = (const uint8_t *)instruction->pc;
    size_t head = instruction->relative.displacement_at, rest = head + sizeof(uint32_t);
    emit(cache, bytes, head);
    emit_distance(cache, address, instruction->length - rest);
    emit(cache, bytes + rest, instruction->length - rest);
}

/* Through a register that it does not use. */
static void copy_far(struct draft *d, const struct instruction *instruction)
{
    struct cache *cache = d->cache;
    const struct relative_operand *relative = &instruction->relative;
    unsigned taken = instruction->used | BIT(RSP) | BIT(RSP + 8), base = relative->bank + 7;
    if (d->block && d->block->stepping.stride)
        taken |= BIT(d->block->stepping.translator);
    while (taken & BIT(base))
        base--;
    emit_save(cache, BIT(base));
    emit_mark(cache, instruction->pc, BIT(base), d->flags);
    emit_constant(cache, base, relative->address);
    uint8_t *modrm = cache->code + cache->used.code + relative->displacement_at - 1;
    emit(cache, (const void *)instruction->pc, instruction->length);
    *modrm = (uint8_t)(0x80 | (*modrm & 0x38) | (base & 7));
    memset(modrm + 1, 0, sizeof(uint32_t));
    emit_mark(cache, instruction->pc + instruction->length, BIT(base), d->flags);
    emit_restore(cache, BIT(base));
    d->added += COST_OF_BORROWING;
}

static void copy(struct draft *d, const struct instruction *instruction)
{
    struct cache *cache = d->cache;
    const struct relative_operand *relative = &instruction->relative;
    const void *address = (const void *)relative->address;
    if (!relative->displacement_at) {
        emit_mark(cache, instruction->pc, 0, d->flags | MARK_VERBATIM);
        emit(cache, (const void *)instruction->pc, instruction->length);
    } else if (is_within_reach(cache, relative->address)) {
        emit_mark(cache, instruction->pc, 0, d->flags | MARK_VERBATIM);
        copy_near(cache, instruction, address);
    } else if (relative->constant_size &&
               range_holds(d->source->constants, relative->address, relative->constant_size)) {
        emit_mark(cache, instruction->pc, 0, d->flags | MARK_VERBATIM);
        copy_near(cache, instruction, emit_data(cache, address, relative->constant_size));
    } else if (relative->lea_register != NO_REGISTER) {
        emit_mark(cache, instruction->pc, 0, d->flags);
        emit_constant(cache, relative->lea_register, relative->address);
    } else {
        emit_mark(cache, instruction->pc, 0, d->flags);
        copy_far(d, instruction);
    }
}

/* Finds a register that tells how many turns a block that loops on itself has taken. */
static struct stepping find_stepping(const struct draft *d)
{
    if (d->last->flow != FLOW_BRANCH || d->last->target != d->first->pc)
        return (struct stepping){0};
    unsigned written = 0, written_again = 0;
    for (const struct instruction *at = d->first; at <= d->last; at++) {
        written_again |= written & at->written;
        written |= at->written;
    }
    struct stepping best = {0};
    for (const struct instruction *at = d->first; at <= d->last; at++)
        if (at->stepping.stride && !(written_again & BIT(at->stepping.translator)) &&
            (!best.stride || best.is_narrow))
            best = at->stepping;
    return best;
}

static struct counted_block describe(const struct draft *d, uintptr_t start, uintptr_t end,
                                     enum tally_kind kind)
{
    return (struct counted_block){{.start = (uint32_t)(start - d->source->base),
                                   .length = (uint16_t)(end - start),
                                   .kind = kind},
                                  d->source->module};
}

static struct block *add_block(const struct draft *d)
{
    static const uint8_t kinds[] = {
        [FLOW_PLAIN] = TALLY_GOES_ON,         [FLOW_BRANCH] = TALLY_BRANCHES,
        [FLOW_SHORT_BRANCH] = TALLY_BRANCHES, [FLOW_JUMP] = TALLY_JUMPS,
        [FLOW_CALL] = TALLY_GOES_ON,          [FLOW_INDIRECT_JUMP] = TALLY_SWITCHES,
        [FLOW_INDIRECT_CALL] = TALLY_GOES_ON, [FLOW_RETURN] = TALLY_RETURNS,
        [FLOW_SYSTEM_CALL] = TALLY_GOES_ON};
    struct counted_block counted = describe(d, d->first->pc, d->end, kinds[d->last->flow]);
    counted.shape.instructions = (uint16_t)(d->last - d->first + 1);
    if (d->last->target)
        counted.shape.target = (uint32_t)(d->last->target - d->source->base);
    for (const struct instruction *at = d->first; at <= d->last; at++)
        work_add(&counted.shape.work, at->work);
    struct block *block = cache_add(d->cache, d->first->pc, counted);
    cache_index(d->cache, block);
    return block;
}

/* One probe serves all the instructions that go by the same mask. Returns the last of them. */
static const struct instruction *count_elements(struct draft *d, const struct instruction *first)
{
    const struct elements *elements = &first->elements;
    const struct instruction *last = first;
    struct block_work work = elements->work;
    for (const struct instruction *at = first + 1;
         elements->kind == ELEMENTS_BY_MASK && at <= d->last && !at[-1].writes_mask; at++) {
        if (!at->elements.kind)
            continue;
        if (at->elements.kind != elements->kind || at->elements.source != elements->source ||
            at->elements.lanes != elements->lanes)
            break;
        work_add(&work, at->elements.work);
        last = at;
    }
    struct counted_block counted = describe(d, first->pc, last->pc + last->length, TALLY_ELEMENTS);
    counted.shape.work = work;
    probe_elements(d->cache, first->pc, d->flags, elements,
                   cache_count_of(d->cache, cache_add(d->cache, first->pc, counted)));
    d->added += COST_OF_ELEMENTS;
    return last;
}

/* All but its transfer. `probed` is the instruction that the count goes before, or NULL. */
static void copy_body(struct draft *d, const struct instruction *probed)
{
    const struct instruction *counted = NULL;
    for (const struct instruction *at = d->first; at <= d->last && at->flow == FLOW_PLAIN; at++) {
        if (d->block && at->elements.kind && (!counted || at > counted))
            counted = count_elements(d, at);
        if (at == probed)
            probe_runs(d->cache, at->pc, cache_count_of(d->cache, d->block));
        copy(d, at);
    }
}

static void copy_loop(struct draft *d)
{
    struct cache *cache = d->cache;
    probe_loop_entry(cache, d->block);
    uint32_t top = cache->used.code;
    d->flags = MARK_IN_LOOP;
    copy_body(d, NULL);
    emit_mark(cache, d->last->pc, 0, d->flags);
    int distance = (int)top - (int)cache->used.code - 2;
    if (distance >= INT8_MIN) {
        emit(cache, BYTES(0x70 | d->last->condition, (uint8_t)distance));
    } else {
        emit(cache, BYTES(0x0f, 0x80 | d->last->condition));
        emit_distance(cache, cache->code + top, 0);
    }
    probe_loop_exit(cache, d->end, d->block);
}

static const struct instruction *place_probe(struct draft *d)
{
    for (const struct instruction *at = d->last + 1; at-- > d->first;) {
        if (at->overwrites_flags) {
            d->added += COST_OF_INCREMENT;
            return at;
        }
    }
    probe_runs_carefully(d->cache, d->first->pc, cache_count_of(d->cache, d->block));
    d->added += COST_OF_CAREFUL_INCREMENT;
    return NULL;
}

static void copy_plain_block(struct draft *d)
{
    copy_body(d, d->block ? place_probe(d) : NULL);
    enum flow flow = d->last->flow;
    if (flow == FLOW_SYSTEM_CALL)
        system_call_emit(d->cache, d->last,
                         d->end < d->source->code.end && *(const uint8_t *)d->end == RETURN_OPCODE);
    else if (flow != FLOW_PLAIN)
        transfer_by(d->cache, d->last);
    d->added += flow >= FLOW_INDIRECT_JUMP ? COST_OF_LOOK_UP : flow == FLOW_CALL ? COST_OF_CALL : 0;
}

/* Returns where its code begins. */
static uint32_t copy_block(struct draft *d, bool is_counted, bool is_first)
{
    const size_t loop_entry_bytes = 7;
    struct stepping stepping = is_counted ? find_stepping(d) : (struct stepping){0};
    if (stepping.stride && is_first) {
        emit_mark(d->cache, d->first->pc, 0, 0);
        emit_alignment(d->cache, d->first->pc - loop_entry_bytes);
    }
    uint32_t start = d->cache->used.code;
    d->block = is_counted ? add_block(d) : NULL;
    d->flags = d->added = 0;
    if (stepping.stride) {
        d->block->stepping = stepping;
        copy_loop(d);
    } else {
        copy_plain_block(d);
    }
    if (d->block)
        d->block->counted.shape.added = (uint16_t)d->added;
    return start;
}

static bool goes_on(const struct draft *d)
{
    return d->last->flow == FLOW_PLAIN || d->last->flow == FLOW_BRANCH;
}

static const uint8_t *copy_blocks(struct draft *d, bool is_counted)
{
    uint32_t start = copy_block(d, is_counted, true);
    for (int count = 1; goes_on(d); count++) {
        uintptr_t next = d->end;
        if (!is_counted || count == MOST_BLOCKS_IN_A_ROW || cache_find(d->cache, next) ||
            !scan(d, next) || !fits(d)) {
            transfer_to(d->cache, next);
            break;
        }
        copy_block(d, true, false);
    }
    return d->cache->code + start;
}

const uint8_t *translate(struct cache *cache, uintptr_t pc, enum purpose purpose, bool *was_reset)
{
    cache->used = cache->lasting;
    const struct block *known = cache_find(cache, pc);
    if (known && (purpose != FOR_LOOK_UP_TOO || cache_has_room(cache, 0))) {
        if (purpose == FOR_LOOK_UP_TOO) {
            transfer_landing(cache, pc, false);
            transfer_to(cache, pc);
            cache->lasting = cache->used;
        }
        return cache->code + known->code;
    }
    struct code_source source;
    struct draft d = {cache, &source};
    if (!host->find_source(cache->host_context, pc, &source) || !scan(&d, pc))
        return NULL;
    if (!fits(&d)) {
        cache_reset(cache);
        *was_reset = true;
    }
    if (purpose == FOR_LOOK_UP_TOO)
        transfer_landing(cache, pc, false);
    const uint8_t *code = copy_blocks(&d, purpose != FOR_LEAD_IN);
    if (purpose != FOR_LEAD_IN)
        cache->lasting = cache->used;
    return code;
}
