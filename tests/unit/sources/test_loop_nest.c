#include "sources/roofline/seal/loop_nest.h"

#include "unit.h"

#include <stdlib.h>

enum {
    NONE = NO_STRETCH,
    MOST_STRETCHES = 400
};

static void assert_loops(struct stretch *stretches, const int32_t *loops, size_t count)
{
    loop_nest_find(stretches, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(stretches[i].loop, loops[i]);
}

UNIT_TEST(a_path_that_lies_after_the_return_is_part_of_its_loop)
{
    struct stretch code[] = {{{1, NONE}}, {{2, 4}}, {{3, 1}}, {{NONE, NONE}}, {{NONE, 2}}};
    assert_loops(code, (int32_t[]){NONE, 1, 1, NONE, 1}, 5);
}

UNIT_TEST(a_backward_jump_is_no_loop)
{
    struct stretch code[] = {{{1, 2}}, {{NONE, NONE}}, {{NONE, 1}}};
    assert_loops(code, (int32_t[]){NONE, NONE, NONE}, 3);
}

UNIT_TEST(a_nest_whose_entry_was_never_seen)
{
    struct stretch code[] = {{{1, NONE}, .runs = 5}, {{2, 1}, .runs = 500}, {{NONE, 0}, .runs = 5}};
    assert_loops(code, (int32_t[]){0, 1, 0}, 3);
}

UNIT_TEST(a_switch_in_a_loop)
{
    struct stretch code[] = {{{1, NONE}}, {{NONE, NONE}, true}, {{NONE, 4}}, {{4, NONE}},
                             {{5, 1}},    {{NONE, NONE}}};
    assert_loops(code, (int32_t[]){NONE, 1, 1, 1, 1, NONE}, 6);
}

struct program {
    struct stretch code[MOST_STRETCHES];
    int32_t loops[MOST_STRETCHES], count;
    unsigned seed;
};

static int32_t add(struct program *p, int32_t loop)
{
    p->code[p->count] = (struct stretch){{p->count + 1, NONE}};
    p->loops[p->count] = loop;
    return p->count++;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as `depth` */
static void add_statements(struct program *p, int32_t loop, int depth)
{
    for (int left = rand_r(&p->seed) % 4; depth && left; left--) {
        bool is_loop = rand_r(&p->seed) % 2;
        int32_t first = add(p, is_loop ? p->count : loop);
        add_statements(p, p->loops[first], depth - 1);
        int32_t last = add(p, p->loops[first]);
        p->code[is_loop ? last : first].next[1] = is_loop ? first : last;
    }
}

UNIT_TEST(structured_programs_get_their_own_loops)
{
    for (unsigned seed = 1; seed <= 300; seed++) {
        struct program p = {.seed = seed};
        add(&p, NONE);
        add_statements(&p, NONE, 4);
        p.code[add(&p, NONE)].next[0] = NONE;
        assert_loops(p.code, p.loops, (size_t)p.count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_that_lies_after_the_return_is_part_of_its_loop),
        cmocka_unit_test(a_backward_jump_is_no_loop),
        cmocka_unit_test(a_nest_whose_entry_was_never_seen),
        cmocka_unit_test(a_switch_in_a_loop),
        cmocka_unit_test(structured_programs_get_their_own_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
