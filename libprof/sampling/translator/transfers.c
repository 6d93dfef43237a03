#include "sampling/translator/transfers.h"

#include "sampling/translator/emit.h"
#include "sampling/translator/system_call.h"

#include <string.h>
#include <sys/syscall.h>

enum {
    FOR_LOOK_UP = BIT(RAX) | BIT(RCX),
    FOR_REQUEST = BIT(RDX) | BIT(RSI) | BIT(RDI) | BIT(R10) | BIT(R11),
};

static void add_exit(struct cache *cache, uintptr_t target, bool is_final)
{
    uint32_t number = cache->used.exits++;
    uint8_t *stub = cache->stubs[number];
    emit_distance(cache, stub, 0);
    cache->exits[number] = (struct exit){target, cache->used.code, is_final};
    struct __attribute__((packed)) {
        uint8_t store[2];
        uint32_t to_exit, offset;
        uint8_t jump;
        uint32_t to_gate;
    } code = {{0xc7, 0x05},
              (uint32_t)((uint8_t *)&cache->exit - (stub + 10)),
              number * (uint32_t)sizeof(struct exit),
              0xe9,
              (uint32_t)(cache->code + cache->routines.gate - (stub + sizeof code))};
    memcpy(stub, &code, sizeof code);
}

void transfer_link(struct cache *cache, uintptr_t target)
{
    const struct block *block = cache_find(cache, target);
    if (block)
        emit_distance(cache, cache->code + block->code, 0);
    else
        add_exit(cache, target, false);
}

void transfer_to(struct cache *cache, uintptr_t target)
{
    emit_mark(cache, target, 0, 0);
    emit(cache, BYTES(0xe9));
    transfer_link(cache, target);
}

void transfer_to_original(struct cache *cache, uintptr_t pc)
{
    emit_mark(cache, pc, 0, 0);
    emit(cache, BYTES(0xe9));
    add_exit(cache, pc, true);
}

static void begin_look_up(struct cache *cache, uintptr_t pc)
{
    emit_mark(cache, pc, 0, 0);
    emit_save(cache, FOR_LOOK_UP);
    emit_mark(cache, pc, FOR_LOOK_UP, 0);
}

/* Of the address in rcx, which is in `target` too. Each site has its own jump to be predicted. */
static void end_look_up(struct cache *cache)
{
    emit_mark(cache, 0, FOR_LOOK_UP, MARK_AT_TARGET);
    emit(cache, BYTES(0x0f, 0xb7, 0xc9)); /* movzx ecx, cx */
    emit_address(cache, RAX, cache->landings);
    emit(cache, BYTES(0x8b, 0x0c, 0x88));       /* mov ecx, [rax + rcx * 4] */
    emit(cache, BYTES(0x48, 0x8d, 0x84, 0x08)); /* lea rax, [rax + rcx + ...] */
    emit_word(cache, offsetof(struct cache, code) - offsetof(struct cache, landings));
    emit(cache, BYTES(0xff, 0xe0)); /* jmp rax */
}

static void emit_return(struct cache *cache, uintptr_t pc, uint32_t popped)
{
    begin_look_up(cache, pc);
    emit(cache, BYTES(0x48, 0x8b, 0x0c, 0x24)); /* mov rcx, [rsp] */
    emit_store(cache, &cache->target, RCX);
    emit(cache, BYTES(0x48, 0x8d, 0xa4, 0x24)); /* lea rsp, [rsp + ...] */
    emit_word(cache, popped + sizeof(uintptr_t));
    end_look_up(cache);
}

static void emit_push_next(struct cache *cache, const struct instruction *call)
{
    uintptr_t next = call->pc + call->length;
    emit(cache, BYTES(0xff, 0x35));
    emit_distance(cache, emit_data(cache, &next, sizeof next), 0);
}

static void emit_indirect(struct cache *cache, const struct instruction *instruction)
{
    const uint8_t *modrm = (const uint8_t *)instruction->pc + instruction->modrm_at;
    begin_look_up(cache, instruction->pc);
    if (instruction->relative.displacement_at)
        emit_constant(cache, RCX, instruction->relative.address);
    if (instruction->segment_prefix)
        emit(cache, &instruction->segment_prefix, 1);
    if (instruction->relative.displacement_at) {
        emit(cache, BYTES(0x48, 0x8b, 0x09)); /* mov rcx, [rcx] */
    } else {
        emit(cache, BYTES(0x48 | instruction->rex, 0x8b, (*modrm & 0xc7) | RCX << 3));
        emit(cache, modrm + 1, instruction->length - instruction->modrm_at - 1U);
    }
    emit_store(cache, &cache->target, RCX);
    if (instruction->flow == FLOW_INDIRECT_CALL)
        emit_push_next(cache, instruction);
    end_look_up(cache);
}

static void emit_short_branch(struct cache *cache, const struct instruction *branch)
{
    emit(cache, (const void *)branch->pc, branch->length);
    uint32_t taken = cache->used.code;
    transfer_to(cache, branch->pc + branch->length);
    land_short_jump(cache, taken);
    transfer_to(cache, branch->target);
}

void transfer_by(struct cache *cache, const struct instruction *instruction)
{
    emit_mark(cache, instruction->pc, 0, 0);
    switch (instruction->flow) {
    case FLOW_BRANCH:
        emit(cache, BYTES(0x0f, 0x80 | instruction->condition));
        transfer_link(cache, instruction->target);
        break;
    case FLOW_SHORT_BRANCH:
        emit_short_branch(cache, instruction);
        break;
    case FLOW_CALL:
        emit_push_next(cache, instruction);
        transfer_to(cache, instruction->target);
        break;
    case FLOW_JUMP:
        transfer_to(cache, instruction->target);
        break;
    case FLOW_RETURN:
        emit_return(cache, instruction->pc, instruction->popped);
        break;
    default:
        emit_indirect(cache, instruction);
    }
}

void transfer_landing(struct cache *cache, uintptr_t target, bool leaves)
{
    uint32_t *first = &cache->landings[target % LANDINGS], start = cache->used.code;
    emit_mark(cache, 0, FOR_LOOK_UP, MARK_AT_TARGET);
    emit_load(cache, RCX, &cache->target);
    emit_constant(cache, RAX, -target);
    emit_sum(cache, RCX, RCX, RAX, 0);
    uint32_t is_it = emit_short_jump(cache, JRCXZ);
    emit_jump(cache, cache->code + __atomic_load_n(first, __ATOMIC_RELAXED));
    land_short_jump(cache, is_it);
    if (leaves)
        emit_jump(cache, cache->code + cache->routines.leave);
    else
        emit_restore(cache, FOR_LOOK_UP);
    __atomic_store_n(first, start, __ATOMIC_SEQ_CST);
}

static void emit_request(struct cache *cache)
{
    emit_save(cache, FOR_REQUEST);
    emit_mark(cache, 0, FOR_LOOK_UP | FOR_REQUEST, MARK_AT_TARGET);
    emit_constant(cache, RAX, SYS_rt_tgsigqueueinfo);
    emit(cache, BYTES(0x8b, RDI << 3 | RBP));
    emit_distance(cache, &cache->face.pid, 0);
    emit(cache, BYTES(0x8b, RSI << 3 | RBP));
    emit_distance(cache, &cache->face.tid, 0);
    emit_constant(cache, RDX, (uintptr_t)host->request.si_signo);
    emit_constant(cache, R10, (uintptr_t)&host->request);
    emit(cache, BYTES(0x0f, 0x05));
    cache->routines.after_request = cache->used.code;
    emit_restore(cache, FOR_REQUEST);
}

/* Does what the module's own return instruction at `pc` does. rcx is free. */
static uint32_t emit_way_in(struct cache *cache, uintptr_t pc, uint32_t popped)
{
    uint32_t start = cache->used.code;
    emit_mark(cache, pc, 0, 0);
    emit(cache, BYTES(0x0f, 0xb6, 0x0d)); /* movzx ecx, byte */
    emit_distance(cache, (const void *)&cache->face.is_open, 0);
    uint32_t is_closed = emit_short_jump(cache, JRCXZ);
    emit_set_inside(cache, true);
    emit_return(cache, pc, popped);
    land_short_jump(cache, is_closed);
    emit_mark(cache, pc, 0, 0);
    emit(cache, BYTES(0xc2, (uint8_t)popped, 0));
    return start;
}

void transfers_start(struct cache *cache)
{
    emit_mark(cache, 0, FOR_LOOK_UP, MARK_AT_TARGET);
    emit(cache, BYTES(0xc7, 0x05)); /* a miss came by no exit */
    emit_distance(cache, &cache->exit, sizeof cache->exit);
    emit_word(cache, 0);
    uint32_t request = cache->used.code;
    emit_request(cache);

    cache->routines.leave = cache->used.code;
    emit_restore(cache, FOR_LOOK_UP);
    emit_set_inside(cache, false);
    emit(cache, BYTES(0xff, 0x25));
    emit_distance(cache, &cache->target, 0);

    cache->routines.gate = cache->used.code;
    emit_mark(cache, 0, 0, MARK_AT_EXIT);
    emit_save(cache, FOR_LOOK_UP);
    emit_mark(cache, 0, FOR_LOOK_UP, MARK_AT_EXIT);
    emit(cache, BYTES(0x8b, RCX << 3 | RBP));
    emit_distance(cache, &cache->exit, 0);
    emit_address(cache, RAX, &cache->exits[0].target);
    emit(cache, BYTES(0x48, 0x8b, 0x0c, 0x08)); /* mov rcx, [rax + rcx] */
    emit_store(cache, &cache->target, RCX);
    emit_jump(cache, cache->code + request);

    uint32_t resume = emit_way_in(cache, (uintptr_t)plain_return, 0);
    cache->face.resume = (void (*)(void))(cache->code + resume);
    cache->routines.after_system_call = emit_way_in(cache, (uintptr_t)system_call_return, RED_ZONE);
    system_calls_start(cache);
    cache->fixed = cache->lasting = cache->used;
}
