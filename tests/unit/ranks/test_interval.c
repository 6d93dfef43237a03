/* Putting the time between two looks down to its causes. */
#include "core/looks.h"
#include "split/interval.h"
#include "unit.h"

#define MS INT64_C(1000000)

static struct causes explain(struct interval interval)
{
    return interval_explain(&interval, &(struct thread_reading){0});
}

UNIT_TEST(a_long_stretch_has_the_time_off_the_cpu_that_the_rest_cannot_have)
{
    struct causes causes = explain((struct interval){
        {[PLACE_FILES] = MS, [PLACE_CALLS] = 100 * MS}, PLACE_CALLS, 100 * MS, .cpu_ns = MS});
    assert_int_equal(causes.ns[SPENT_IN_CALLS], 100 * MS);
    assert_int_equal(causes.ns[SPENT_IN_FILES], MS);
    assert_int_equal(causes.ns[SPENT_BLOCKED] + causes.ns[SPENT_RUNNING], 0);
}

UNIT_TEST(a_short_wait_for_a_file_is_not_taken_for_sleep_in_the_work_after_it)
{
    struct causes causes = explain((struct interval){
        {[PLACE_FILES] = MS, [PLACE_PROGRAM] = 9 * MS}, PLACE_PROGRAM, 9 * MS, .cpu_ns = 9 * MS});
    assert_int_equal(causes.ns[SPENT_RUNNING], 9 * MS);
    assert_int_equal(causes.ns[SPENT_BLOCKED], 0);
}

UNIT_TEST(a_sleep_is_helped_for_as_long_as_others_work)
{
    struct causes causes = explain((struct interval){
        {[PLACE_ASLEEP] = 10 * MS}, PLACE_ASLEEP, 10 * MS, .ready_ns = MS, .company_ns = 4 * MS});
    assert_int_equal(causes.ns[SPENT_READY], MS);
    assert_int_equal(causes.ns[SPENT_HELPED], 4 * MS);
    assert_int_equal(causes.ns[SPENT_BLOCKED], 5 * MS);
    assert_int_equal(causes.ns[SPENT_ASLEEP], 5 * MS);
}

/* Returns the share of the program's ticks that are put in the kernel. A tick comes at a random
 * moment of each millisecond, which has a random mix of the program and of MPI. */
static double learn(bool program_is_in_kernel, bool mpi_is_in_kernel)
{
    struct thread_reading history = {0};
    double kernel = 0, all = 0;
    for (int i = 0; i < 20000; i++) {
        int64_t own = random_below(3) ? (int64_t)random_below(MS) : (int64_t)random_below(2) * MS;
        bool in_kernel = (int64_t)random_below(MS) < own ? program_is_in_kernel : mpi_is_in_kernel;
        struct interval interval = {{[PLACE_CALLS] = MS - own, [PLACE_PROGRAM] = own},
                                    .cpu_ns = MS,
                                    .user_ticks_ns = in_kernel ? 0 : MS,
                                    .kernel_ticks_ns = in_kernel ? MS : 0};
        struct causes causes = interval_explain(&interval, &history);
        kernel += (double)causes.ns[SPENT_KERNEL_TICKS];
        all += (double)causes.ns[SPENT_TICKS];
    }
    return kernel / all;
}

UNIT_TEST(kernel_time_inside_mpi_is_not_the_programs)
{
    assert_true(learn(false, true) < 0.02);
    assert_true(learn(true, false) > 0.95);
}

UNIT_TEST(the_causes_add_up_whatever_the_clocks_say)
{
    struct thread_reading history = {0};
    for (int i = 0; i < 20000; i++) {
        struct interval interval = {.last_place = (enum place)random_below(PLACES)};
        int64_t length = 0, sum = 0;
        for (int place = 0; place < PLACES; place++)
            length += interval.in[place] = random_below(2) ? (int64_t)random_below(5 * MS) : 0;
        int64_t *figures[] = {&interval.last_ns, &interval.cpu_ns, &interval.ready_ns,
                              &interval.company_ns, &interval.earlier_cpu_ns};
        for (size_t k = 0; k < sizeof figures / sizeof *figures; k++)
            *figures[k] = (int64_t)random_below(20 * MS) - MS;
        interval.kernel_ticks_ns = (int64_t)random_below(2) * 4 * MS;
        struct causes causes = interval_explain(&interval, &history);
        for (int kind = 0; kind < SPENT_KINDS; kind++) {
            assert_true(causes.ns[kind] >= 0);
            sum += kind < SPENT_STATES ? causes.ns[kind] : 0;
        }
        assert_int_equal(sum, length);
        assert_true(causes.ns[SPENT_ASLEEP] + causes.ns[SPENT_FOR_CHILD] <=
                    causes.ns[SPENT_BLOCKED]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_stretch_has_the_time_off_the_cpu_that_the_rest_cannot_have),
        cmocka_unit_test(a_short_wait_for_a_file_is_not_taken_for_sleep_in_the_work_after_it),
        cmocka_unit_test(a_sleep_is_helped_for_as_long_as_others_work),
        cmocka_unit_test(kernel_time_inside_mpi_is_not_the_programs),
        cmocka_unit_test(the_causes_add_up_whatever_the_clocks_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
