/* Kernels for any CPU, with vectors of 16 bytes. */
#include "sources/roofline/roofs/kernels.h"

typedef float singles __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(16)));

/* Keeps a value in a register, and the compiler from knowing it. */
#if defined(__aarch64__)
#define HIDE(value) __asm__ volatile("" : "+w"(value))
#else
#define HIDE(value) __asm__ volatile("" : "+x"(value))
#endif

#define CHAINS 12
#define FOR_EACH_CHAIN(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)

#define DECLARE(n) __typeof__(term) sum##n = term;
#define ADD(n)      \
    sum##n += term; \
    HIDE(sum##n);
#define FUSE(n)              \
    sum##n += sum##n * term; \
    HIDE(sum##n);

#define COMPUTE(name, type, STEP, flops)              \
    static double name(size_t turns)                  \
    {                                                 \
        type term = {0};                              \
        HIDE(term);                                   \
        FOR_EACH_CHAIN(DECLARE)                       \
        for (size_t turn = 0; turn < turns; turn++) { \
            FOR_EACH_CHAIN(STEP)                      \
        }                                             \
        return (double)turns * CHAINS * (flops);      \
    }

COMPUTE(add_single, float, ADD, 1)
COMPUTE(add_double, double, ADD, 1)
COMPUTE(add_singles, singles, ADD, 4)
COMPUTE(add_doubles, doubles, ADD, 2)
COMPUTE(fuse_singles, singles, FUSE, 8)
COMPUTE(fuse_doubles, doubles, FUSE, 4)

#define LOAD(n) (void)low[n], (void)high[n];
#define UPDATE(n) (void)low[n], low[n] = high[n];

#define MEMORY(name, STEP, ways)                                                          \
    static double name(char *buffer, size_t bytes, size_t passes)                         \
    {                                                                                     \
        volatile doubles *middle = (doubles *)(buffer + bytes / 2);                       \
        for (size_t pass = 0; pass < passes; pass++)                                      \
            for (volatile doubles *low = (doubles *)buffer, *high = middle; low < middle; \
                 low += 8, high += 8) {                                                   \
                STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)           \
            }                                                                             \
        return (double)passes * (double)bytes / 2 * (ways);                               \
    }

MEMORY(load, LOAD, 2) /* NOLINT(readability-non-const-parameter): of a memory_kernel */
MEMORY(update, UPDATE, 3)

const struct kernels portable_kernels = {
    "portable",
    {add_single, add_singles, fuse_singles, add_double, add_doubles, fuse_doubles},
    {load, update}};
