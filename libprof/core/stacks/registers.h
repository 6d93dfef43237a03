/* The registers of one frame, by their numbers in DWARF. */
#ifndef CORE_STACKS_REGISTERS_H
#define CORE_STACKS_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* A call preserves the SAVED_REGISTERS. The last of them is where the return address is said to be.
 */
#if defined(__x86_64__)
#define SAVED_REGISTERS 3, 6, 12, 13, 14, 15, 16
enum {
    REGISTER_COUNT = 17,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    SAVED_COUNT = 7,
};
#else
#define SAVED_REGISTERS 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
enum {
    REGISTER_COUNT = 32,
    REGISTER_FP = 29,
    REGISTER_SP = 31,
    SAVED_COUNT = 12,
};
#endif

struct registers {
    uintptr_t values[REGISTER_COUNT];
    uintptr_t pc;
    uint32_t known;    /* a bit for each */
    bool is_returning; /* `pc` lies just after a call */
};

#define REGISTER_BIT(number) (UINT32_C(1) << (number))

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uintptr_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known & REGISTER_BIT(number)))
        return false;
    *value = registers->values[number];
    return true;
}

static inline uintptr_t registers_sp(const struct registers *registers)
{
    return registers->values[REGISTER_SP];
}

static inline uintptr_t context_pc(const mcontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->gregs[REG_RIP];
#else
    return context->pc;
#endif
}

static inline void registers_from_context(struct registers *registers, const mcontext_t *context)
{
#if defined(__x86_64__)
    static const uint8_t places[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers->values[i] = (uintptr_t)context->gregs[places[i]];
#else
    for (int i = 0; i < REGISTER_SP; i++)
        registers->values[i] = context->regs[i];
    registers->values[REGISTER_SP] = context->sp;
#endif
    registers->pc = context_pc(context);
    registers->known = UINT32_MAX;
    registers->is_returning = false;
}

/* Those of the calling function, which hold until it returns. */
static inline __attribute__((always_inline)) void registers_from_here(struct registers *registers)
{
    uintptr_t pc;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbx, 24(%1); mov %%rbp, 48(%1); mov %%rsp, 56(%1); mov %%r12, 96(%1);"
                     "mov %%r13, 104(%1); mov %%r14, 112(%1); mov %%r15, 120(%1); lea 0(%%rip), %0"
                     : "=a"(pc)
                     : "D"(registers->values)
                     : "memory");
    registers->known = 0xf0c8;
#else
    __asm__ volatile("stp x19, x20, [%1, 152]; stp x21, x22, [%1, 168]; stp x23, x24, [%1, 184];"
                     "stp x25, x26, [%1, 200]; stp x27, x28, [%1, 216]; stp x29, x30, [%1, 232];"
                     "mov %0, sp; str %0, [%1, 248]; adr %0, ."
                     : "=&r"(pc)
                     : "r"(registers->values)
                     : "memory");
    registers->known = 0xfff80000;
#endif
    registers->pc = pc;
    registers->is_returning = false;
}

/* Takes the signature off a return address. */
static inline uintptr_t registers_plain_address(uintptr_t address)
{
#if defined(__aarch64__)
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint 7" : "+r"(x30)); /* xpaclri */
    address = x30;
#endif
    return address;
}

#endif
