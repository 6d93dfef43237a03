/* The FLOPs and bytes of instructions, which are decoded and not run. So any CPU tests AVX-512. */
#include "sampling/translator/decode.h"

#include "unit.h"

#include <string.h>

struct example {
    const char *text;
    const uint8_t *code;
    struct block_work work;
    struct elements elements;
};

#define EXAMPLE(instruction, ...)                                               \
    do {                                                                        \
        const uint8_t *code;                                                    \
        __asm__(".pushsection .rodata\n1: .intel_syntax noprefix\n" instruction \
                "\n.att_syntax\n.zero 15\n.popsection\nlea 1b(%%rip), %0"       \
                : "=r"(code));                                                  \
        check((struct example){instruction, code, __VA_ARGS__});                \
    } while (0)

static void check(struct example example)
{
    struct instruction found;
    decode_start();
    const struct elements *got = &found.elements, *wanted = &example.elements;
    assert_true(decode((uintptr_t)example.code, UINTPTR_MAX, &found));
    if (memcmp(&found.work, &example.work, sizeof found.work) != 0 || got->kind != wanted->kind ||
        (got->kind && (got->source != wanted->source || got->lanes != wanted->lanes ||
                       memcmp(&got->work, &wanted->work, sizeof got->work) != 0)))
        fail_msg("%s: %u %u %u %u; %u lanes of kind %u with %u %u %u %u", example.text,
                 found.work.single_flops, found.work.double_flops, found.work.vector_flops,
                 found.work.bytes, got->lanes, got->kind, got->work.single_flops,
                 got->work.double_flops, got->work.vector_flops, got->work.bytes);
}

UNIT_TEST(arithmetic)
{
    EXAMPLE("addss xmm0, [rax]", {1, 0, 0, 4});
    EXAMPLE("sqrtsd xmm0, xmm1", {0, 1});
    EXAMPLE("mulpd xmm0, [rax]", {0, 2, 2, 16});
    EXAMPLE("vmaxps ymm0, ymm1, ymm2", {8, 0, 8});
    EXAMPLE("vfnmadd213sd xmm0, xmm1, [rax]", {0, 2, 0, 8});
    EXAMPLE("vfmaddsub132pd ymm0, ymm1, ymm2", {0, 8, 8});
    EXAMPLE("vfmaddps ymm0, ymm1, ymm2, ymm3", {16, 0, 16});
    EXAMPLE("vfmadd231ps zmm20, zmm1, [rax]", {32, 0, 32, 64});
    EXAMPLE("vrsqrt14pd zmm0, zmm1", {0, 8, 8});
    EXAMPLE("vdivpd zmm0, zmm1, [rax]%{1to8%}", {0, 8, 8, 8});
    EXAMPLE("fmul qword ptr [rax]", {0, 1, 0, 8});
}

UNIT_TEST(what_is_no_arithmetic)
{
    EXAMPLE("xorps xmm0, xmm0", {0});
    EXAMPLE("ucomisd xmm0, [rax]", {.bytes = 8});
    EXAMPLE("cvtsi2sd xmm0, rax", {0});
    EXAMPLE("pminsd xmm0, xmm1", {0});
    EXAMPLE("vpmaxsd ymm0, ymm1, ymm2", {0});
    EXAMPLE("vpaddd ymm0, ymm1, ymm2", {0});
    EXAMPLE("vpdpwssd zmm0, zmm1, zmm2", {0});
}

UNIT_TEST(bytes)
{
    EXAMPLE("add [rax], ebx", {.bytes = 8});
    EXAMPLE("push qword ptr [rax]", {.bytes = 16});
    EXAMPLE("ret", {.bytes = 8});
    EXAMPLE("lea rax, [rbx + 8]", {0});
    EXAMPLE("prefetcht0 [rax]", {0});
    EXAMPLE("prefetchw [rax]", {0});
    EXAMPLE("nop dword ptr [rax]", {0});
    EXAMPLE("vbroadcastsd ymm0, [rax]", {.bytes = 8});
    EXAMPLE("vmovntpd [rax], zmm0", {.bytes = 64});
    EXAMPLE("rep movsd", {0}, {ELEMENTS_BY_REPEAT, 0, 1, .work.bytes = 8});
}

UNIT_TEST(masks)
{
    EXAMPLE("vfmadd231pd zmm0%{k2%}, zmm1, [rax]", {0},
            {ELEMENTS_BY_MASK, 2, 8, .work = {0, 2, 2, 8}});
    EXAMPLE("vaddps ymm0%{k7%}%{z%}, ymm1, ymm2", {0}, {ELEMENTS_BY_MASK, 7, 8, .work = {1, 0, 1}});
    EXAMPLE("vmulps zmm0%{k1%}, zmm1, [rax]%{1to16%}", {.bytes = 4},
            {ELEMENTS_BY_MASK, 1, 16, .work = {1, 0, 1}});
    EXAMPLE("vaddsd xmm0%{k1%}, xmm1, [rax]", {0}, {ELEMENTS_BY_MASK, 1, 1, .work = {0, 1, 0, 8}});
    EXAMPLE("vmovdqu8 [rax]%{k1%}, zmm0", {0}, {ELEMENTS_BY_MASK, 1, 64, .work.bytes = 1});
    EXAMPLE("vmovapd zmm0%{k1%}, zmm1", {0});
    EXAMPLE("vcmppd k1%{k2%}, zmm0, [rax], 1", {.bytes = 64});
    EXAMPLE("vcompresspd [rax]%{k4%}, zmm0", {0}, {ELEMENTS_BY_MASK, 4, 8, .work.bytes = 8});
    EXAMPLE("vgatherdpd zmm0%{k1%}, [rax + ymm1 * 8]", {0},
            {ELEMENTS_BY_MASK, 1, 8, .work.bytes = 8});
    EXAMPLE("vscatterqps [rax + zmm1 * 4]%{k5%}, ymm0", {0},
            {ELEMENTS_BY_MASK, 5, 8, .work.bytes = 4});
    EXAMPLE("vgatherqps xmm0, [rax + xmm1 * 4], xmm12", {0},
            {ELEMENTS_BY_VECTOR, 12, 2, .work.bytes = 4});
    EXAMPLE("vmaskmovps [rax], ymm3, ymm0", {0}, {ELEMENTS_BY_VECTOR, 3, 8, .work.bytes = 4});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic),
        cmocka_unit_test(what_is_no_arithmetic),
        cmocka_unit_test(bytes),
        cmocka_unit_test(masks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
