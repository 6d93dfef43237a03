/* Those for x86-64 are in assembly, so that they are the same whatever compiles them. */
#include "sources/roofline/roofs/kernels.h"

#if defined(__x86_64__)

/* Twelve chains cover two or three units with latencies of up to six or four cycles. */
#define CHAINS 12
#define FOR_EACH_CHAIN(text) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" text "\n.endr\n"
#define FOR_EIGHT(text) ".irp n,0,1,2,3,4,5,6,7\n" text "\n.endr\n"
#define VECTORS                                                                              \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
#define SSE_BEGIN ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,15\npxor %%xmm\\n,%%xmm\\n\n.endr\n"
#define SSE_END ""
#define AVX_BEGIN "vzeroall\n"
#define AVX_END "vzeroupper\n"

#define COMPUTE(name, kind, step, flops)                                        \
    static double name(size_t turns)                                            \
    {                                                                           \
        size_t left = turns;                                                    \
        __asm__ volatile(kind##_BEGIN ".p2align 6\n1:" FOR_EACH_CHAIN(step)     \
                             FOR_EACH_CHAIN(step) "dec %0\njnz 1b\n" kind##_END \
                         : "+r"(left)                                           \
                         :                                                      \
                         : VECTORS, "cc");                                      \
        return (double)turns * 2 * CHAINS * (flops);                            \
    }

#define SSE_STEP(operation) operation " %%xmm15,%%xmm\\n"
#define ADD_STEP(operation, vector) operation " %%" vector "15,%%" vector "\\n,%%" vector "\\n"
#define FMA_STEP(operation, vector) operation " %%" vector "15,%%" vector "15,%%" vector "\\n"

COMPUTE(add_single, SSE, SSE_STEP("addss"), 1)
COMPUTE(add_double, SSE, SSE_STEP("addsd"), 1)
COMPUTE(add_singles_sse, SSE, SSE_STEP("addps"), 4)
COMPUTE(add_doubles_sse, SSE, SSE_STEP("addpd"), 2)
COMPUTE(add_singles_avx, AVX, ADD_STEP("vaddps", "ymm"), 8)
COMPUTE(add_doubles_avx, AVX, ADD_STEP("vaddpd", "ymm"), 4)
COMPUTE(fma_singles_avx, AVX, FMA_STEP("vfmadd231ps", "ymm"), 16)
COMPUTE(fma_doubles_avx, AVX, FMA_STEP("vfmadd231pd", "ymm"), 8)
COMPUTE(add_singles_512, AVX, ADD_STEP("vaddps", "zmm"), 16)
COMPUTE(add_doubles_512, AVX, ADD_STEP("vaddpd", "zmm"), 8)
COMPUTE(fma_singles_512, AVX, FMA_STEP("vfmadd231ps", "zmm"), 32)
COMPUTE(fma_doubles_512, AVX, FMA_STEP("vfmadd231pd", "zmm"), 16)

/* Over both halves of the buffer at once, from `low` and `high`. */
#define MEMORY(name, kind, width, step, ways)                                                      \
    static double name(char *buffer, size_t bytes, size_t passes)                                  \
    {                                                                                              \
        char *low, *high;                                                                          \
        size_t left = passes;                                                                      \
        __asm__ volatile(kind##_BEGIN                                                              \
                         "2:mov %[buffer],%[low]\nmov %[middle],%[high]\n"                         \
                         ".p2align 5\n1:" FOR_EIGHT(                                               \
                             step) "add $8*" #width ",%[low]\nadd $8*" #width ",%[high]\n"         \
                                   "cmp %[middle],%[low]\njb 1b\ndec %[left]\njnz 2b\n" kind##_END \
                         : [low] "=&r"(low), [high] "=&r"(high), [left] "+&r"(left)                \
                         : [buffer] "r"(buffer), [middle] "r"(buffer + bytes / 2)                  \
                         : VECTORS, "cc", "memory");                                               \
        return (double)passes * (double)bytes / 2 * (ways);                                        \
    }

#define LOADS(move, vector, width)                                                                 \
    move " \\n*" #width "(%[low]),%%" vector "\\n\n" move " \\n*" #width "(%[high]),%%" vector "1" \
         "5"
#define MEMORY_KERNELS_OF(suffix, kind, move, vector, width)          \
    MEMORY(load_##suffix, kind, width, LOADS(move, vector, width), 2) \
    MEMORY(update_##suffix, kind, width,                              \
           LOADS(move, vector, width) "\n" move " %%" vector "15,\\n*" #width "(%[low])", 3)

/* NOLINTBEGIN(readability-non-const-parameter): the assembly writes there */
MEMORY_KERNELS_OF(sse, SSE, "movaps", "xmm", 16)
MEMORY_KERNELS_OF(avx, AVX, "vmovaps", "ymm", 32)
MEMORY_KERNELS_OF(512, AVX, "vmovaps", "zmm", 64)
/* NOLINTEND(readability-non-const-parameter) */

/* clang-format off */
static const struct kernels
    sse = {"SSE", {add_single, add_singles_sse, NULL, add_double, add_doubles_sse, NULL},
           {load_sse, update_sse}},
    avx2 = {"AVX2", {add_single, add_singles_avx, fma_singles_avx,
                     add_double, add_doubles_avx, fma_doubles_avx}, {load_avx, update_avx}},
    avx512 = {"AVX-512", {add_single, add_singles_512, fma_singles_512,
                          add_double, add_doubles_512, fma_doubles_512}, {load_512, update_512}};
/* clang-format on */

const struct kernels *const *kernels_of_cpu(void)
{
    static const struct kernels *const all[] = {&avx512, &avx2, &sse, &portable_kernels, NULL};
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    return all + (!has_avx2 ? 2 : !__builtin_cpu_supports("avx512f"));
}

#else

const struct kernels *const *kernels_of_cpu(void)
{
    static const struct kernels *const all[] = {&portable_kernels, NULL};
    return all;
}

#endif
