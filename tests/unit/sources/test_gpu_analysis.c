/* The GPU efficiencies, the warning of shared devices, and medians. */
#include "gpu/records.h"
#include "journal/layout.h"
#include "sources/gpu/digest.h"
#include "sources/gpu/sharing.h"
#include "sources/gpu/summary.h"
#include "sources/gpu/tables.h"
#include "unit.h"
#include "util/alloc.h"

static struct profile step;

static int begin_step(void **state __attribute__((unused)))
{
    profile_destroy(&step); /* the last stays reachable */
    profile_init(&step, LEVEL_STEP);
    return 0;
}

static struct rank_row *add_rank(const char *node, double window_s)
{
    return table_append(&step.ranks, &(struct rank_row){.rank = (int64_t)step.ranks.count,
                                                        .node = node,
                                                        .uses_mpi = true,
                                                        .end_unix_s = window_s,
                                                        .window_s = window_s});
}

/* The latest rank sees a device, and uses it if it has busy time. */
static struct device_row *see(int64_t number, double kernel_s, double busy_s)
{
    char id[32];
    snprintf(id, sizeof id, "GPU-%d", (int)number);
    return table_append(devices_table(&step),
                        &(struct device_row){(int64_t)step.ranks.count - 1, "cuda", number, id, "G",
                                             NOT_KNOWN, busy_s > 0, busy_s, kernel_s, busy_s,
                                             kernel_s});
}

static struct gpu_efficiency efficiency(void)
{
    struct gpu_devices devices;
    gpu_devices_create(&step, &devices);
    struct gpu_efficiency result = gpu_efficiency_of(&step.ranks, &devices, true);
    gpu_devices_destroy(&devices);
    return result;
}

/* Returns what it says before the advice, or "". */
static char *warning(void)
{
    struct gpu_devices devices;
    gpu_devices_create(&step, &devices);
    char *text = gpu_sharing_warning(&devices);
    gpu_devices_destroy(&devices);
    if (text)
        *strrchr(text, ';') = '\0';
    return text ? text : xstrdup("");
}

UNIT_TEST(four_devices_that_run_kernels_for_one_to_four_seconds)
{
    for (int i = 0; i < 4; i++) {
        struct rank_row *rank = add_rank("n1", 10);
        rank->mpi_s = 2;
        rank->gpu_call_s = 6;
        rank->gpu_wait_s = 4;
        see(i, 1 + i, 5);
    }
    struct gpu_efficiency e = efficiency();
    assert_near(e.load_balance, 0.625, 1e-12);
    assert_near(e.communication, 0.8, 1e-12);
    assert_near(e.orchestration, 0.5, 1e-12);
    assert_near(e.parallel, 0.25, 1e-12);
    assert_near(e.offload, 0.25, 1e-12);
    assert_near(e.wait_share, 0.5, 1e-12);
}

UNIT_TEST(an_idle_device_counts_only_if_slurm_allotted_it)
{
    add_rank("n1", 10);
    see(0, 5, 5);
    struct device_row *idle = see(1, 0, 0);
    assert_near(efficiency().parallel, 0.5, 1e-12);
    idle->allotted = 4;
    assert_near(efficiency().parallel, 0.125, 1e-12);
}

UNIT_TEST(ranks_outside_mpi_set_no_window)
{
    add_rank("n1", 10);
    see(0, 5, 5);
    add_rank("n1", 100)->uses_mpi = false;
    see(0, 50, 50);
    assert_near(efficiency().orchestration, 0.5, 1e-12);
}

UNIT_TEST(what_was_not_measured_is_not_a_number)
{
    add_rank("n1", 10)->mpi_s = NAN;
    see(0, 0, 0)->allotted = 1;
    struct gpu_efficiency e = efficiency();
    assert_true(isnan(e.parallel) && isnan(e.load_balance) && isnan(e.communication) &&
                isnan(e.orchestration) && isnan(e.offload));

    see(1, 0, 5); /* copies alone */
    e = efficiency();
    assert_true(isnan(e.load_balance) && isnan(e.offload));
    assert_true(e.parallel == 0 && e.communication == 0 && e.orchestration == 0.5);
}

static double random_seconds(void)
{
    return (double)(1 + random_below(1000)) / 7;
}

/* Even from times that are longer than the window, as a killed rank's can be. */
UNIT_TEST(parallel_is_the_product_and_all_are_shares)
{
    for (int round = 0; round < 2000; round++) {
        begin_step(NULL);
        for (uint64_t left = 1 + random_below(8); left; left--) {
            struct rank_row *rank = add_rank(random_below(2) ? "n1" : "n2", random_seconds());
            rank->mpi_s = rank->window_s * (double)random_below(100) / 100;
            rank->gpu_call_s = random_seconds();
            rank->gpu_wait_s = random_seconds();
            see((int64_t)random_below(3), random_seconds() / 3, random_seconds() / 2)->allotted =
                (int64_t)random_below(5) - 1;
        }
        struct gpu_efficiency e = efficiency();
        assert_near(e.parallel, e.load_balance * e.communication * e.orchestration, 1e-12);
        const double shares[] = {e.parallel, e.load_balance, e.communication, e.orchestration,
                                 e.offload,  e.wait_share,   e.busy_share};
        for (size_t i = 0; i < LENGTH_OF(shares); i++)
            assert_true(shares[i] >= 0 && shares[i] <= 1);
        assert_true(e.parallel <= e.busy_share && e.wait_share <= 1 - e.offload + 1e-12);
    }
}

static void add_two_ranks_on_one_device(const char *node)
{
    for (int i = 0; i < 2; i++) {
        add_rank(node, 1);
        see(0, 0.1, 0.1);
    }
}

UNIT_TEST(sharing_is_a_fault_only_beside_an_idle_device_of_the_same_kind)
{
    add_two_ranks_on_one_device("n1");
    assert_text(warning(), "");
    table_append(devices_table(&step), &(struct device_row){0, "opencl", 0, "a", "G", NOT_KNOWN});
    table_append(devices_table(&step), &(struct device_row){0, "cuda", 5, "b", "small", NOT_KNOWN});
    add_rank("n2", 1);
    see(1, 0, 0);
    assert_text(warning(), "");
    see(1, 0, 0)->rank = 0;
    see(2, 0, 0)->rank = 0;
    assert_text(warning(), "ranks 0-1 share cuda device 0 (G) on n1 while devices 1-2 idle");
    see(3, 0, 0)->rank = 1;
    assert_text(warning(),
                "ranks 0-1 share cuda device 0 (G) on n1 while 3 more of that model idle");
}

UNIT_TEST(a_device_that_slurm_did_not_allot_is_somebody_elses)
{
    add_two_ranks_on_one_device("n1");
    see(1, 0, 0)->allotted = 1;
    assert_text(warning(), "");
}

UNIT_TEST(a_thousand_nodes_give_one_warning)
{
    for (int node = 1000; node; node--) {
        char name[16];
        snprintf(name, sizeof name, "n%d", node);
        add_two_ranks_on_one_device(name);
        see(0, 0, 0)->allotted = 4;
    }
    assert_text(warning(), "ranks 0-1999 share GPUs while others idle, on 1000 nodes; for example, "
                           "ranks 1998-1999 share cuda device 0 (G) on n1 while 3 of the 4 GPUs "
                           "that Slurm allotted idle");
}

static int compare_ns(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static double estimate_ns(int64_t *times, size_t count)
{
    struct table buckets = {.schema = &duration_schema};
    qsort(times, count, sizeof *times, compare_ns);
    for (size_t i = 0; i < count; i++)
        table_append(&buckets,
                     &(struct duration_row){
                         0, journal_duration_from_ns(journal_duration_bucket(times[i])), 1});
    table_add_counts(&buckets);
    double median_s = gpu_median_s(buckets.rows, buckets.count, (double)times[0] / 1e9,
                                   (double)times[count - 1] / 1e9);
    table_clear(&buckets);
    return median_s * 1e9;
}

UNIT_TEST(medians_are_within_an_eighth_and_exact_for_one_or_two)
{
    for (int round = 0; round < 2000; round++) {
        int64_t times[40];
        size_t count = 1 + random_below(40), low = (count - 1) / 2, high = count / 2;
        for (size_t i = 0; i < count; i++)
            times[i] = 36 + (int64_t)random_below(UINT64_C(1) << random_below(37));
        double estimate = estimate_ns(times, count),
               median = (double)(times[low] + times[high]) / 2;
        assert_near(estimate, median, median * (count > 2 ? 0.125 : 1e-12));
    }
}

UNIT_TEST(the_open_buckets_end_at_the_extremes)
{
    assert_near(estimate_ns((int64_t[]){5, 5, 5}, 3), 5, 1e-9);
    assert_near(estimate_ns((int64_t[]){200e9, 300e9, 400e9}, 3), 300e9, 1);
    assert_true(isnan(gpu_median_s(NULL, 0, 1, 2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(four_devices_that_run_kernels_for_one_to_four_seconds, begin_step),
        cmocka_unit_test_setup(an_idle_device_counts_only_if_slurm_allotted_it, begin_step),
        cmocka_unit_test_setup(ranks_outside_mpi_set_no_window, begin_step),
        cmocka_unit_test_setup(what_was_not_measured_is_not_a_number, begin_step),
        cmocka_unit_test_setup(parallel_is_the_product_and_all_are_shares, begin_step),
        cmocka_unit_test_setup(sharing_is_a_fault_only_beside_an_idle_device_of_the_same_kind,
                               begin_step),
        cmocka_unit_test_setup(a_device_that_slurm_did_not_allot_is_somebody_elses, begin_step),
        cmocka_unit_test_setup(a_thousand_nodes_give_one_warning, begin_step),
        cmocka_unit_test_setup(medians_are_within_an_eighth_and_exact_for_one_or_two, begin_step),
        cmocka_unit_test_setup(the_open_buckets_end_at_the_extremes, begin_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
