/* Arrows pair each GPU operation with its own launch, however many there are and in any order. */
#include "export/arrows.h"

#include "unit.h"

#include <errno.h>

enum {
    LAUNCHES = 700000, /* more than stay in memory */
    LAST_ID = 41,
};

/* Two processes' launches, so not all numbers are close. */
static uint64_t flow_of(size_t launch)
{
    return (uint64_t)(launch % 2) << 40 | (launch / 2 + 1);
}

/* Returns how many operations got an arrow. Every fifth launch is outside the range of time. */
static size_t pair_up(struct arrows *arrows, size_t *operations)
{
    uint64_t *first_ids = xcalloc(LAUNCHES, sizeof *first_ids), next_id = LAST_ID + 1;
    uint8_t *counts = xcalloc(LAUNCHES, 1), *leaving = xcalloc(LAUNCHES, 1);
    for (size_t i = 0; i < LAUNCHES; i++)
        counts[i] = (uint8_t)random_below(4);
    for (int stream = 0; stream < 3; stream++)
        for (size_t i = 0; i < LAUNCHES; i++)
            if (stream < counts[i])
                arrows_count(arrows, flow_of(i));
    *operations = 0;
    for (size_t i = 0; i < LAUNCHES; i++) {
        if (i % 5 == 0)
            continue;
        *operations += counts[i];
        leaving[i] = (uint8_t)arrows_leave(arrows, flow_of(i), &first_ids[i]);
        assert_true(leaving[i] == counts[i] || (!leaving[i] && arrows_trouble(arrows)));
        assert_int_equal(first_ids[i], next_id);
        next_id += leaving[i];
    }
    size_t paired = 0;
    for (int stream = 0; stream < 3; stream++) {
        for (size_t i = LAUNCHES; i--;) {
            if (stream >= counts[i])
                continue;
            uint64_t id = arrows_arrive(arrows, flow_of(i));
            assert_int_equal(id, leaving[i] ? first_ids[i] + (uint64_t)stream : 0);
            paired += id != 0;
        }
    }
    free(first_ids);
    free(counts);
    free(leaving);
    return paired;
}

UNIT_TEST(every_operation_gets_an_id_of_its_launch)
{
    struct arrows *arrows = arrows_create(LAST_ID);
    size_t operations, paired = pair_up(arrows, &operations);
    assert_int_equal(paired, operations);
    assert_int_equal(arrows_trouble(arrows), 0);
    assert_int_equal(arrows_destroy(arrows), LAST_ID + operations);
}

UNIT_TEST(without_a_temporary_file_some_are_missing_and_none_wrong)
{
    setenv("TMPDIR", "/nonexistent", 1);
    struct arrows *arrows = arrows_create(LAST_ID);
    size_t operations, paired = pair_up(arrows, &operations);
    assert_in_range(paired, 1, operations - 1);
    assert_int_equal(arrows_trouble(arrows), ENOENT);
    arrows_destroy(arrows);
    unsetenv("TMPDIR");
}

UNIT_TEST(a_flow_leaves_once)
{
    struct arrows *arrows = arrows_create(0);
    uint64_t id;
    arrows_count(arrows, UINT64_MAX);
    assert_int_equal(arrows_leave(arrows, UINT64_MAX, &id), 1);
    assert_int_equal(arrows_leave(arrows, UINT64_MAX, &id), 0);
    assert_int_equal(arrows_arrive(arrows, UINT64_MAX), 1);
    assert_int_equal(arrows_arrive(arrows, 7), 0);
    arrows_destroy(arrows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_gets_an_id_of_its_launch),
        cmocka_unit_test(without_a_temporary_file_some_are_missing_and_none_wrong),
        cmocka_unit_test(a_flow_leaves_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
