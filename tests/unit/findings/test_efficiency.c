/* The POP efficiencies. */
#include "analysis/efficiency.h"
#include "unit.h"

static struct efficiency of(struct rank_row *rows, size_t count)
{
    return efficiency_of(&(struct table){&rank_schema, rows, count, count});
}

UNIT_TEST(four_ranks_that_compute_one_to_four_seconds)
{
    struct rank_row rows[4];
    for (int i = 0; i < 4; i++)
        rows[i] = (struct rank_row){.rank = i, .uses_mpi = true, .window_s = 5, .mpi_s = 4 - i};
    struct efficiency e = of(rows, 4);
    assert_near(e.load_balance, 0.625, 1e-12);
    assert_near(e.communication, 0.8, 1e-12);
    assert_near(e.parallel, 0.5, 1e-12);
    assert_near(e.mpi_share, 0.5, 1e-12);
    assert_int_equal(e.slowest_rank, rows[3].rank);
}

UNIT_TEST(ranks_outside_mpi_do_not_count)
{
    struct rank_row rows[] = {{.uses_mpi = true, .window_s = 2, .mpi_s = 1}, {.window_s = 100}};
    assert_near(of(rows, 2).parallel, 0.5, 1e-12);
}

UNIT_TEST(what_was_not_measured_is_not_a_number)
{
    struct rank_row row = {.window_s = 2, .mpi_s = NAN};
    assert_true(isnan(of(&row, 1).parallel));
    assert_int_equal(of(&row, 1).slowest_rank, NOT_KNOWN);
}

UNIT_TEST(parallel_is_the_product_and_all_are_shares)
{
    for (int round = 0; round < 2000; round++) {
        struct rank_row rows[8];
        size_t count = 1 + random_below(8);
        for (size_t i = 0; i < count; i++) {
            double window_s = (double)(1 + random_below(1000)) / 7;
            rows[i] = (struct rank_row){.uses_mpi = true,
                                        .window_s = window_s,
                                        .mpi_s = window_s * (double)random_below(100) / 100};
        }
        struct efficiency e = of(rows, count);
        assert_near(e.parallel, e.load_balance * e.communication, 1e-12);
        assert_true(e.load_balance > 0 && e.load_balance <= 1);
        assert_true(e.communication > 0 && e.communication <= 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_ranks_that_compute_one_to_four_seconds),
        cmocka_unit_test(ranks_outside_mpi_do_not_count),
        cmocka_unit_test(what_was_not_measured_is_not_a_number),
        cmocka_unit_test(parallel_is_the_product_and_all_are_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
