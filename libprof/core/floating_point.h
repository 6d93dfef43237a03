/* A program may test floating-point exceptions, or trap them. Ours must not reach it. */
#ifndef CORE_FLOATING_POINT_H
#define CORE_FLOATING_POINT_H

#include <stdint.h>

struct floating_point_state {
    uint64_t control, status;
};

#ifdef __x86_64__
static inline void floating_point_restore(struct floating_point_state state)
{
    __builtin_ia32_ldmxcsr((uint32_t)state.control);
}

/* Masks all exceptions, and returns what to restore. Calculate in another unit meanwhile, as the
 * compiler may move arithmetic past these. */
static inline struct floating_point_state floating_point_hold(void)
{
    const uint32_t all_masked = 0x1f80;
    struct floating_point_state state = {__builtin_ia32_stmxcsr()};
    __builtin_ia32_ldmxcsr(all_masked);
    return state;
}
#else
static inline void floating_point_restore(struct floating_point_state state)
{
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1" ::"r"(state.control), "r"(state.status)
                     : "memory");
}

static inline struct floating_point_state floating_point_hold(void)
{
    struct floating_point_state state;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(state.control), "=r"(state.status));
    floating_point_restore((struct floating_point_state){0});
    return state;
}
#endif

#endif
