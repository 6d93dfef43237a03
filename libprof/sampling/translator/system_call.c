#include "sampling/translator/system_call.h"

#include "sampling/translator/emit.h"
#include "sampling/translator/transfers.h"

#include <sys/syscall.h>

enum {
    CLONE3 = 435 /* older headers lack it */
};

/* A system call overwrites rcx and r11. So rcx brings the program's address, and r11 the routine
 * that leads back into the copies.
 *
 * From release 2.41, glibc cancels a thread only if it waits at one certain instruction, which is
 * followed by a return. So those are called in place. */
__asm__(".text\n"
        ".hidden system_call_begin, system_call_end, system_call_return, plain_return\n"
        ".globl system_call_begin, system_call_end, system_call_return, plain_return\n"
        "system_call_begin:\n"
        "   .cfi_startproc; .cfi_signal_frame; .cfi_def_cfa %rsp, 0; .cfi_register %rip, %rcx\n"
        "   lea -128(%rsp), %rsp; .cfi_def_cfa_offset 128\n"
        "   push %rcx; .cfi_def_cfa_offset 136; .cfi_offset %rip, -136\n"
        "   push %r11; .cfi_def_cfa_offset 144\n"
        "   syscall\n"
        "   pop %rcx; .cfi_def_cfa_offset 136\n"
        "   jmp *%rcx\n"
        "system_call_return:\n"
        "   ret $128\n"
        "   .cfi_endproc\n"
        "system_call_in_place:\n"
        "   .cfi_startproc\n"
        "   lea -128(%rsp), %rsp; .cfi_def_cfa_offset 136\n"
        "   push %r11; .cfi_def_cfa_offset 144\n"
        "   call *%rcx\n"
        "   pop %rcx; .cfi_def_cfa_offset 136\n"
        "   lea 128(%rsp), %rsp; .cfi_def_cfa_offset 8\n"
        "   jmp *%rcx\n"
        "plain_return:\n"
        "   ret\n"
        "   .cfi_endproc\n"
        "system_call_end:\n");

extern const uint8_t system_call_in_place[] __attribute__((visibility("hidden")));

/* These depend on the stack, return twice or never, or change what the copies rely on. They are
 * told by their numbers' low bytes. */
void system_calls_start(struct cache *cache)
{
    static const uint16_t awkward[] = {SYS_rt_sigreturn, SYS_clone,     CLONE3,       SYS_fork,
                                       SYS_vfork,        SYS_execve,    SYS_execveat, SYS_exit,
                                       SYS_exit_group,   SYS_arch_prctl};
    for (size_t i = 0; i < sizeof awkward / sizeof *awkward; i++)
        cache->is_awkward[awkward[i] & 0xff] = true;
}

void system_call_emit(struct cache *cache, const struct instruction *call, bool is_last)
{
    emit_mark(cache, call->pc, 0, 0);
    emit(cache, BYTES(0x0f, 0xb6, 0xc8)); /* movzx ecx, al */
    emit_address(cache, R11, cache->is_awkward);
    emit(cache, BYTES(0x41, 0x0f, 0xb6, 0x0c, 0x0b)); /* movzx ecx, byte [r11 + rcx] */
    uint32_t is_plain = emit_short_jump(cache, JRCXZ);
    transfer_to_original(cache, call->pc);
    land_short_jump(cache, is_plain);

    const uint8_t *maker = is_last ? system_call_in_place : system_call_begin;
    emit_constant(cache, RCX, is_last ? call->pc : call->pc + call->length);
    emit_address(cache, R11,
                 is_last ? (const void *)cache->face.resume
                         : cache->code + cache->routines.after_system_call);
    emit_set_inside(cache, false);
    emit(cache, BYTES(0xff, 0x25));
    emit_distance(cache, emit_data(cache, &maker, sizeof maker), 0);
}
