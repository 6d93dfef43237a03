/* The module's entry points: moves a thread that a signal has stopped into the copies, or out. */
#include "journal/system.h"
#include "sampling/translator/emit.h"
#include "sampling/translator/recover.h"
#include "sampling/translator/transfers.h"
#include "sampling/translator/translate.h"

static struct cache *cache_of(struct translator_face *face)
{
    return (struct cache *)face;
}

static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); /* rdssp, or nothing */
    return pointer;
}

static enum flops_state start(const struct translator_host *given)
{
    if (has_shadow_stack())
        return FLOPS_SHADOW_STACK;
    host = given;
    decode_start();
    return FLOPS_OFF;
}

static struct translator_face *create(void *context)
{
    struct cache *cache = cache_create(context);
    if (!cache)
        return NULL;
    transfers_start(cache);
    return &cache->face;
}

static enum whereabouts look(struct translator_face *face, mcontext_t *registers)
{
    enum whereabouts where = whereabouts_of(cache_of(face), registers);
    if (where == IN_COPY)
        recover_registers(cache_of(face), registers);
    return where;
}

static enum whereabouts leave(struct translator_face *face, mcontext_t *registers)
{
    recover_turns(cache_of(face), registers);
    enum whereabouts where = look(face, registers);
    if (where == IN_COPY)
        face->is_inside = false;
    return where;
}

static void step_out(void)
{
}

void call_on_stack(void *argument, void (*function)(void *), void *top)
    __attribute__((visibility("hidden")));
__asm__(".text\n"
        "call_on_stack:\n"
        "   .cfi_startproc\n"
        "   push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
        "   mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "   mov %rdx, %rsp\n"
        "   call *%rsi\n"
        "   leave; .cfi_def_cfa %rsp, 8\n"
        "   ret\n"
        "   .cfi_endproc\n");

static bool is_stale(const struct cache *cache)
{
    return __atomic_load_n(&cache->is_stale, __ATOMIC_SEQ_CST);
}

/* `exit` is what the thread came by, if that is to lead straight there from now on. */
static const uint8_t *find_way(struct cache *cache, uintptr_t pc, enum purpose purpose,
                               const struct exit *exit)
{
    uint32_t jump_end = exit ? exit->jump_end : 0;
    bool was_reset = is_stale(cache);
    if (was_reset)
        cache_reset(cache);
    if (pc == (uintptr_t)step_out && purpose == FOR_LOOK_UP_TOO && cache_has_room(cache, 0)) {
        cache->used = cache->lasting;
        transfer_landing(cache, pc, true);
        cache->lasting = cache->used;
    }
    const uint8_t *code = translate(cache, pc, purpose, &was_reset);
    if (code && jump_end && !was_reset)
        patch_jump(cache, jump_end, code);
    /* A landing that was added after another thread had cleared them would last. */
    if (is_stale(cache)) {
        cache_reset(cache);
        return find_way(cache, pc, FOR_LEAD_IN, NULL);
    }
    return code;
}

static void advance(struct translator_face *face, mcontext_t *registers)
{
    struct cache *cache = cache_of(face);
    enum whereabouts where = whereabouts_of(cache, registers);
    bool has_asked =
        registers->gregs[REG_RIP] == (greg_t)(cache->code + cache->routines.after_request);
    if (where == IN_COPY ? !has_asked && !is_stale(cache)
                         : where == IN_SYSTEM_CALL || face->is_inside)
        return;
    leave(face, registers);

    uint32_t number = has_asked ? cache->exit / sizeof(struct exit) : 0;
    if (cache->exits[number].is_final)
        return;
    enum purpose purpose = !has_asked ? FOR_LEAD_IN : number ? FOR_JUMP : FOR_LOOK_UP_TOO;
    const uint8_t *code =
        find_way(cache, (uintptr_t)registers->gregs[REG_RIP], purpose,
                 number && number < cache->lasting.exits ? &cache->exits[number] : NULL);
    if (code) {
        registers->gregs[REG_RIP] = (greg_t)code;
        face->is_inside = true;
    }
}

static void collect(struct translator_face *face, const mcontext_t *registers)
{
    if (registers)
        recover_turns(cache_of(face), registers);
    cache_collect(cache_of(face));
}

static void invalidate(struct translator_face *face)
{
    cache_invalidate(cache_of(face));
}

__attribute__((visibility("default"))) const struct translator_module jobprof_translator_module = {
    start, create, look, leave, advance, collect, invalidate, call_on_stack, step_out};
