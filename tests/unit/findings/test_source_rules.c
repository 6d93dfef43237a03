/* The sources' rules of findings, on steps made by hand, and their order among the others. */
#include "made_step.h"

#include "analysis/source.h"
#include "model/warnings.h"
#include "sources/loops/tables.h"
#include "sources/roofline/tables.h"

UNIT_TEST(a_gpu_that_waits_for_mpi_is_not_idle_on_its_own_account)
{
    make_waits("MPI_Allreduce", 60, 1000, 8);
    add_gpu(0, 35, 35);
    assert_rules("collectives");
    make_step(1, 4);
    allocate_cores(64, 64);
    add_gpu(0, 40, 10);
    assert_rules("gpu_idle gpu_transfers");
    assert_near(finding_at(0)->stake_s, 60, 1e-9);
    assert_near(finding_at(1)->stake_s, 30, 1e-9);
    profile_warn(&step, 0, gap_with_code("gpu_off"), NULL, 1);
    assert_verdict("GPU work was not recorded");
}

UNIT_TEST(a_gpu_is_idle_below_half_of_the_window_or_if_it_ran_nothing)
{
    for (int busy_s = 49; busy_s <= 51; busy_s += 2) {
        make_step(1, 4);
        add_gpu(0, busy_s, busy_s);
        assert_rules(busy_s < 50 ? "gpu_idle" : "");
    }
    ((struct device_row *)devices_table(&step)->rows)->allotted = 4;
    assert_rules("gpu_idle");
    assert_string_equal(finding_at(0)->title, "3 of the 4 allocated GPUs ran nothing");
    assert_near(finding_at(0)->stake_s, 75, 1e-9);
}

UNIT_TEST(transfers_count_from_a_third_of_the_busy_time)
{
    for (int kernel_s = 59; kernel_s <= 61; kernel_s += 2) {
        make_step(1, 4);
        add_gpu(0, 90, kernel_s);
        assert_rules(kernel_s < 60 ? "gpu_transfers" : "");
    }
}

/* Each rank has 4 threads. The times are sums over those, of 400 s in all. */
static void add_threads(double useful_s, double serial_s, double overhead_s)
{
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->openmp = (struct thread_times){4, RUN_S / 2, useful_s, serial_s, overhead_s};
}

UNIT_TEST(idle_threads_count_from_a_fifth_and_are_told_by_their_lowest_factor)
{
    make_step(1, 4);
    add_threads(324, 76, 0);
    assert_verdict("Healthy");
    static const struct {
        double serial_s, overhead_s;
        const char *title;
    } cases[] = {{84, 0, "serial code"}, {0, 0, "a busier one"}, {0, 84, "forks and barriers"}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        add_threads(316, cases[i].serial_s, cases[i].overhead_s);
        assert_rules("idle_threads");
        assert_near(finding_at(0)->stake_s, 21, 1e-9);
        assert_has(finding_at(0)->title, cases[i].title);
    }
    add_gpu(0, 90, 90); /* which they feed */
    assert_verdict("Healthy");
}

UNIT_TEST(growing_memory_is_a_risk_that_rises_as_the_limit_nears)
{
    make_step(1, 4);
    assert_verdict("Healthy");
    rank_at(2)->memory_growth = 1 << 20;
    assert_rules("memory_growth");
    assert_string_equal(finding_at(0)->title, "Memory grows steadily on rank 2");
    assert_true(finding_at(0)->is_risk);
    assert_near(finding_at(0)->stake_s, RUN_S / 10, 1e-9);
    rank_at(2)->memory_growth = 12.0 * GIB / 200; /* what the node has to spare, in 200 s */
    assert_rules("memory_growth");
    assert_near(finding_at(0)->stake_s, RUN_S / 2, 1e-9);
}

/* 64 iterations, of which the second half take `late_s` and the first `early_s`. */
static void add_iterations(double early_s, double late_s)
{
    struct loop_row row = {(int64_t)step.tree.count, 1, 64, 64, .bin_width = 1};
    for (int i = 0; i < LOOP_BINS; i++) {
        row.bin_iterations[i] = 1;
        row.time_s += row.bin_s[i] = i < LOOP_BINS / 2 ? early_s : late_s;
    }
    add_region("steps", made_spread(0, 0, 0, 0));
    table_append(loops_table(&step), &row);
}

/* A loop that four cores run throughout, below a roof of 20 GB/s. */
static struct work_row *add_counted_loop(double share_of_roof)
{
    double bytes = share_of_roof * 20e9 * RUN_S;
    table_append(roofs_table(&step), &(struct roof_row){ROOF_DRAM, "CPU", "AVX2", {4}, {20e9}});
    table_append(roofs_table(&step), &(struct roof_row){ROOF_L1, "CPU", "AVX2", {4}, {400e9}});
    struct work_row row = {NOT_KNOWN, CODE_LOOP, "a.out", "f", "f", "f.c", 7, NOT_KNOWN, {4}};
    row.figures =
        (struct work_figures){.cpu_s = {4 * RUN_S}, .double_flops = {bytes / 10}, .bytes = {bytes}};
    return table_append(work_table(&step), &row);
}

UNIT_TEST(a_loop_below_its_roof_costs_what_it_would_save_there)
{
    make_step(1, 4);
    add_counted_loop(0.91);
    assert_verdict("Healthy");
    make_step(1, 4);
    struct work_row *loop = add_counted_loop(0.6);
    assert_rules("below_roof");
    assert_string_equal(finding_at(0)->title,
                        "f f.c:7 runs at 60.0% of its roof, the DRAM bandwidth");
    assert_near(finding_at(0)->stake_s, 40, 1e-6);
    loop->figures.added_s.value = RUN_S; /* counting slowed it */
    assert_verdict("Healthy");
}

/* Each rule could claim more, and gets its share of what those before it have left. */
UNIT_TEST(causes_are_booked_before_their_symptoms)
{
    make_waits("MPI_Allreduce", 20, 1000, 8);
    add_iterations(0.5, 1.25);
    add_threads(192, 128, 0);
    allocate_cores(10, 10);
    add_counted_loop(0.5);
    /* 80 s are left after the collectives, 60.8 after the loop, and 36.48 after the threads. */
    assert_rules("idle_threads idle_cores collectives slowing_loop below_roof");
    double stakes_s[] = {0.4 * 60.8, 0.6 * 36.48, 20, 24 * 0.8, 0.4 * 36.48};
    for (size_t i = 0; i < LENGTH_OF(stakes_s); i++)
        assert_near(finding_at(i)->stake_s, stakes_s[i], 1e-6);
}

UNIT_TEST(every_rule_has_been_tested)
{
    for (size_t i = 0; i < source_count; i++)
        assert_all_were_seen(SOURCE_HOOK(i, analysis, rules));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_that_waits_for_mpi_is_not_idle_on_its_own_account),
        cmocka_unit_test(a_gpu_is_idle_below_half_of_the_window_or_if_it_ran_nothing),
        cmocka_unit_test(transfers_count_from_a_third_of_the_busy_time),
        cmocka_unit_test(idle_threads_count_from_a_fifth_and_are_told_by_their_lowest_factor),
        cmocka_unit_test(growing_memory_is_a_risk_that_rises_as_the_limit_nears),
        cmocka_unit_test(a_loop_below_its_roof_costs_what_it_would_save_there),
        cmocka_unit_test(causes_are_booked_before_their_symptoms),
        cmocka_unit_test(every_rule_has_been_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
