/* Exclusive and inclusive times that add up along a tree. */
#include "analysis/rank_figures.h"
#include "unit.h"

enum {
    MOST_ROWS = 24
};

static struct profile step;
static struct nested_figures figures[MOST_ROWS + 1];

static void start(void)
{
    profile_init(&step, LEVEL_STEP);
    memset(figures, 0, sizeof figures);
}

static int64_t add(int64_t parent, enum tree_kind kind, double time_s)
{
    int64_t node = (int64_t)step.tree.count;
    table_append(&step.tree, &(struct merged_row){{parent, kind, "name"}});
    nested_add_row(&step, &(struct rank_tree_row){0, node, {.calls = 1}, time_s}, figures);
    return node;
}

static void finish(double elapsed_s, double paused_s)
{
    nested_finish_rank(
        &(struct analysis){&step, .has_device_work = true},
        &(struct rank_row){.instrumented = 1, .elapsed_s = elapsed_s, .paused_s = paused_s},
        figures);
}

static void assert_seconds(struct nested_time time, int64_t exclusive, int64_t inclusive)
{
    assert_int_equal(time.exclusive_ns, exclusive * 1000000000);
    assert_int_equal(time.inclusive_ns, inclusive * 1000000000);
}

UNIT_TEST(the_devices_time_is_none_of_the_hosts)
{
    start();
    int64_t region = add(NOT_KNOWN, KIND_REGION, 10), call = add(region, KIND_MPI, 3);
    int64_t inner = add(call, KIND_PMIX, 1), kernel = add(region, KIND_KERNEL, 50);
    finish(14, 2);
    assert_seconds(figures[step.tree.count].host, 2, 12);
    assert_seconds(figures[region].host, 7, 10);
    assert_seconds(figures[call].host, 2, 3);
    assert_seconds(figures[inner].host, 1, 1);
    assert_seconds(figures[kernel].host, 0, 0);
    assert_seconds(figures[kernel].device, 50, 50);
    assert_seconds(figures[step.tree.count].device, 0, 50);
    profile_destroy(&step);
}

UNIT_TEST(threads_can_add_up_to_more_than_the_run)
{
    start();
    add(NOT_KNOWN, KIND_REGION, 4);
    add(NOT_KNOWN, KIND_REGION, 3);
    finish(5, 0);
    assert_seconds(figures[step.tree.count].host, 0, 7);
    profile_destroy(&step);
}

UNIT_TEST(any_tree_adds_up)
{
    for (int round = 0; round < 2000; round++) {
        start();
        int64_t count = (int64_t)random_below(MOST_ROWS), own_ns[MOST_ROWS + 1];
        int64_t children_ns[MOST_ROWS + 1] = {0};
        for (int64_t i = 0; i <= count; i++)
            own_ns[i] = (int64_t)random_below(UINT64_C(1) << random_below(45));
        for (int64_t i = 0; i < count; i++)
            add((int64_t)random_below((uint64_t)i + 1) - 1, KIND_REGION, (double)own_ns[i] / 1e9);
        finish((double)own_ns[count] / 1e9, 0);
        for (int64_t i = 0; i < count; i++) {
            int64_t parent = ((const struct tree_key *)table_row(&step.tree, (size_t)i))->parent;
            children_ns[parent == NOT_KNOWN ? count : parent] += figures[i].host.inclusive_ns;
        }
        for (int64_t i = 0; i <= count; i++) {
            struct nested_time time = figures[i].host;
            assert_true(time.exclusive_ns >= 0);
            assert_int_equal(time.inclusive_ns, time.exclusive_ns + children_ns[i]);
            assert_true(time.inclusive_ns == own_ns[i] ||
                        (time.inclusive_ns > own_ns[i] && !time.exclusive_ns));
        }
        profile_destroy(&step);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_devices_time_is_none_of_the_hosts),
        cmocka_unit_test(threads_can_add_up_to_more_than_the_run),
        cmocka_unit_test(any_tree_adds_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
