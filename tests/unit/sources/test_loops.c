/* Loops: sums in any order, the parts of a series, and the finding on one that slows down. */
#include "sources/loops/summary.h"

#include "made_step.h"
#include "sources/loops/tables.h"

enum {
    MOST_THREADS = 6,
    MOST_POSITIONS = 700,
};

/* One thread's row, as the sealer makes it. */
static struct loop_row made_loop(const double *times, int64_t count, int64_t rank)
{
    struct loop_row row = {.threads = 1,
                           .iterations = count,
                           .positions = count,
                           .index_step = 1,
                           .shortest_s = INFINITY,
                           .longest_rank = rank,
                           .bin_width = 1};
    while (row.bin_width * LOOP_BINS < count)
        row.bin_width *= 2;
    for (int64_t i = 0; i < count; i++) {
        row.time_s += times[i];
        row.bin_s[i / row.bin_width] += times[i];
        row.bin_iterations[i / row.bin_width]++;
        row.shortest_s = fmin(row.shortest_s, times[i]);
        row.longest_position = times[i] > row.longest_s ? i : row.longest_position;
        row.longest_s = fmax(row.longest_s, times[i]);
    }
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += pow(times[i] - row.time_s / (double)count, 2);
    row.stddev_s = count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
    return row;
}

/* Adds them in a random order and grouping. */
static struct loop_row folded(const struct loop_row *rows, size_t count)
{
    struct table halves[2] = {{&loop_schema}, {&loop_schema}};
    for (size_t i = 0, start = random_below(count); i < count; i++) {
        struct table *half = &halves[random_below(2)];
        table_append(half, &rows[(start + i) % count]);
        if (random_below(2))
            loops_fold(half);
    }
    table_take(&halves[0], &halves[1]);
    loops_fold(&halves[0]);
    assert_int_equal(halves[0].count, 1);
    struct loop_row sum = *(struct loop_row *)halves[0].rows;
    table_clear(&halves[0]);
    table_clear(&halves[1]);
    return sum;
}

static void check_parts(const struct loop_row *sum, double times[][MOST_POSITIONS],
                        const struct loop_row *rows, size_t threads)
{
    struct loop_part parts[LOOP_BINS];
    size_t most = 1 + random_below(80), count = loop_parts(sum, most, parts);
    assert_in_range(count, 1, most);
    assert_int_equal(parts[count - 1].last_index, sum->positions - 1);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(parts[i].first_index, i ? parts[i - 1].last_index + 1 : 0);
        double iterations = 0, time_s = 0;
        for (size_t thread = 0; thread < threads; thread++) {
            for (int64_t at = parts[i].first_index;
                 at <= parts[i].last_index && at < rows[thread].positions; at++) {
                iterations++;
                time_s += times[thread][at];
            }
        }
        assert_near(parts[i].iterations, iterations, 0);
        assert_near(parts[i].mean_s, time_s / iterations, 1e-9);
    }
}

UNIT_TEST(sums_are_right_and_the_same_in_any_order)
{
    static double times[MOST_THREADS][MOST_POSITIONS], all[MOST_THREADS * MOST_POSITIONS];
    for (int round = 0; round < 300; round++) {
        struct loop_row rows[MOST_THREADS];
        size_t threads = 1 + random_below(MOST_THREADS);
        int64_t total = 0;
        for (size_t thread = 0; thread < threads; thread++) {
            int64_t count = 1 + (int64_t)random_below(round % 2 ? 5 : MOST_POSITIONS);
            for (int64_t i = 0; i < count; i++) /* few values, so that the longest ties */
                all[total++] = times[thread][i] = (double)(1 + random_below(20)) * 1e-3;
            rows[thread] = made_loop(times[thread], count, (int64_t)thread / 2);
        }
        struct loop_row sum = folded(rows, threads), again = folded(rows, threads);
        assert_memory_equal(&sum, &again, offsetof(struct loop_row, moments));
        assert_true(loops_are_sound(NULL, &(struct table){&loop_schema, &sum, 1}));
        struct loop_row expected = made_loop(all, total, 0);
        assert_int_equal(sum.iterations, total);
        assert_near(sum.stddev_s, expected.stddev_s, 1e-8);
        assert_near(sum.shortest_s, expected.shortest_s, 0);
        assert_near(sum.longest_s, expected.longest_s, 0);
        check_parts(&sum, times, rows, threads);
    }
}

UNIT_TEST(the_deviation_of_a_million_ranks_does_not_overflow)
{
    struct moments sum = {0}, rank = moments_of(1000, 86400, 2);
    for (int i = 0; i < 1000000; i++)
        moments_add(&sum, &rank);
    assert_near(moments_stddev_s(&sum), 2 * sqrt(0.999), 1e-6);
}

static double times[64];

/* Each of four ranks goes from `first_s` to `last_s` in even steps. */
static void plan(double first_s, double last_s, int count)
{
    for (int i = 0; i < count; i++)
        times[i] = first_s + (last_s - first_s) * i / (count - 1);
    make_step(1, 4);
}

static void run_loop(int count)
{
    add_region("steps", made_spread(0, 0, 0, 0));
    for (int64_t rank = 0; rank < 4; rank++) {
        struct loop_row row = made_loop(times, count, rank);
        table_append(loops_table(&step), &row);
    }
    loops_fold(loops_table(&step));
}

UNIT_TEST(a_slowing_loop_costs_what_it_takes_beyond_its_early_pace)
{
    plan(1, 1, 64);
    for (int i = 32; i < 64; i++)
        times[i] = 2;
    run_loop(64);
    assert_rules("slowing_loop");
    assert_near(finding_at(0)->stake_s, 32, 1e-6);
    assert_has(finding_at(0)->evidence, "1.00 s in the first quarter of its 64, and 2.00 s");
}

UNIT_TEST(checkpoints_warming_up_short_loops_and_slight_trends_are_no_finding)
{
    plan(1, 1, 64);
    times[0] = 0.01;
    times[40] = times[63] = 15;
    run_loop(64);
    assert_verdict("Healthy");
    plan(2, 1, 64);
    run_loop(64);
    assert_verdict("Healthy");
    plan(1, 10, 15);
    run_loop(15);
    assert_verdict("Healthy");
    plan(1.2, 1.6, 64);
    run_loop(64);
    assert_verdict("Healthy");
    plan(0.001, 0.1, 64);
    run_loop(64);
    assert_verdict("Healthy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_right_and_the_same_in_any_order),
        cmocka_unit_test(the_deviation_of_a_million_ranks_does_not_overflow),
        cmocka_unit_test(a_slowing_loop_costs_what_it_takes_beyond_its_early_pace),
        cmocka_unit_test(checkpoints_warming_up_short_loops_and_slight_trends_are_no_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
