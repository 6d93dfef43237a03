/* The rules on time that is no work (blocked, cpu_wait, kernel_time) and the verdict that rests on
 * the time split, on steps made by hand. */
#include "made_step.h"

#include "findings/rules.h"
#include "sources/sites/tables.h"
#include "sources/split/tables.h"

static void add_blocking_site(const char *call, double sum_s)
{
    table_append(sites_table(&step),
                 &(struct site_row){{SITE_OF_BLOCKING, call, "relax", "a.out", "/src/heat.c", 42},
                                    .time = {.sum = sum_s}});
}

/* All compute for 40 s. Rank 2 is then in the part, while the others wait for it. */
static struct rank_row *make_straggler(enum split_part part)
{
    make_step(1, 4);
    set_all_compute(40);
    set_compute(rank_at(2), RUN_S);
    set_part(rank_at(2), part, 60);
    add_call("MPI_Barrier", made_spread(0, 45, 60, 0), 10, 0);
    return rank_at(2);
}

UNIT_TEST(each_loss_counts_from_its_share_with_or_without_mpi)
{
    static const struct {
        enum split_part part;
        const char *rule;
        double least_s;
    } cases[] = {{SPLIT_BLOCKED, "blocked", 10},
                 {SPLIT_CPU_WAIT, "cpu_wait", 15},
                 {SPLIT_KERNEL, "kernel_time", 20}};
    for (size_t i = 0; i < 3 * LENGTH_OF(cases); i++) {
        if (i % 3)
            make_tasks(i % 3 == 1 ? 1 : 4);
        else
            make_step(2, 2);
        set_all_parts(cases[i / 3].part, cases[i / 3].least_s - 1);
        assert_verdict("Healthy");
        set_all_parts(cases[i / 3].part, cases[i / 3].least_s + 1);
        assert_rules(cases[i / 3].rule);
        assert_near(finding_at(0)->stake_s, cases[i / 3].least_s + 1, 1e-9);
    }
}

UNIT_TEST(a_cause_has_the_others_wait_at_stake_and_is_no_imbalance)
{
    static const struct {
        enum split_part part;
        const char *rule;
    } cases[] = {
        {SPLIT_BLOCKED, "blocked"}, {SPLIT_CPU_WAIT, "cpu_wait"}, {SPLIT_KERNEL, "kernel_time"}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        make_straggler(cases[i].part);
        assert_rules(cases[i].rule);
        assert_near(finding_at(0)->stake_s, 60, 1e-9);
        assert_has(finding_at(0)->evidence, "Rank 2 on n0 spends 60.0 s");
        assert_has(finding_at(0)->evidence, "The other ranks wait");
    }
}

UNIT_TEST(a_rank_that_formats_a_checkpoint_is_not_told_to_balance_the_load)
{
    static const struct {
        int64_t writes, bytes;
        const char *advice;
    } cases[] = {{1000000, 4 * GIB, "write binary data"},
                 {4, 4 * GIB, "load balancing"},
                 {1000, 4096000, "load balancing"}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        set_part(make_straggler(SPLIT_FILE_IO), SPLIT_FILE_IO, 5);
        table_append(io_table(&step, IO_TOTAL_TABLE),
                     &(struct file_row){.io.write = {cases[i].writes, cases[i].bytes}});
        assert_rules("load_imbalance");
        assert_has(finding_at(0)->next_step, cases[i].advice);
    }
}

UNIT_TEST(a_wait_with_several_causes_is_shared_out)
{
    struct rank_row *late = make_straggler(SPLIT_BLOCKED);
    set_part(late, SPLIT_BLOCKED, 40); /* and it computes 20 s longer */
    assert_rules("blocked load_imbalance");
    assert_near(finding_at(0)->stake_s, 40, 1e-9);
    assert_near(finding_at(1)->stake_s, 15, 1e-9);

    /* Mending either rank alone would save nothing. */
    make_straggler(SPLIT_BLOCKED);
    set_compute(rank_at(0), RUN_S);
    set_part(rank_at(0), SPLIT_CPU_WAIT, 60);
    assert_rules("blocked cpu_wait");
    assert_near(finding_at(0)->stake_s, 30, 1e-9);
    assert_near(finding_at(1)->stake_s, 30, 1e-9);
}

UNIT_TEST(ranks_that_sleep_while_another_computes_do_not_wait_for_it)
{
    make_step(1, 4);
    for (size_t i = 1; i < 4; i++)
        set_part(rank_at(i), SPLIT_BLOCKED, 80);
    assert_rules("blocked");
    assert_near(finding_at(0)->stake_s, 60, 1e-9);
    assert_string_equal(finding_at(0)->title, "Ranks 1-3 are blocked");
}

UNIT_TEST(a_node_that_lacks_cpus_is_not_slow)
{
    make_step(4, 2);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        set_compute(rank, rank->rank < 6 ? 50 : RUN_S);
        set_part(rank, SPLIT_CPU_WAIT, rank->rank < 6 ? 0 : 50);
    }
    assert_rules("cpu_wait");
    assert_string_equal(finding_at(0)->title,
                        "Something outside the step takes its CPUs on node n3");
    assert_near(finding_at(0)->stake_s, 50, 1e-9);
}

UNIT_TEST(blocked_says_where_and_on_what)
{
    struct rank_row *late = make_straggler(SPLIT_BLOCKED);
    late->evidence = (struct split_evidence){.sleeps = 3, .sleep_call_s = 60};
    add_blocking_site("sleep", 60);
    table_append(
        region_split_table(&step),
        &(struct region_split_row){(int64_t)step.tree.count, {[SPLIT_BLOCKED] = 45000000}});
    add_region("settle", made_spread(0, 0, 0, 0));
    assert_rules("blocked");
    assert_string_equal(finding_at(0)->title, "Rank 2 sleeps at heat.c:42, and the others wait");
    assert_has(finding_at(0)->evidence, "sleep, in relax (heat.c:42)");
    assert_has(finding_at(0)->evidence, "\"settle\" has 75.0%");
    static const struct {
        struct split_evidence evidence;
        const char *advice;
    } cases[] = {{{.sleeps = 3, .sleep_call_s = 60}, "--dependency"},
                 {{.sleeps = 60000, .sleep_call_s = 60}, "60,000 times"},
                 {{.sleeps = 3, .child_wait_s = 60}, "the command that is started at heat.c:42"},
                 {{.sleeps = 9000, .major_faults = 9000}, "mapped into memory"},
                 {{.sleeps = 9, .major_faults = 9}, "a lock, a pipe"}};
    replace_text(&site_at(sites_table(&step), 0)->key.call, "select");
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        late->evidence = cases[i].evidence;
        assert_rules("blocked");
        assert_has(finding_at(0)->next_step, cases[i].advice);
    }
    site_at(sites_table(&step), 0)->time.sum = 1; /* so it is some other wait */
    assert_rules("blocked");
    assert_null(strstr(finding_at(0)->title, "heat.c"));
}

/* Each rank's threads want a CPU throughout, and have that share of one. */
static void starve(int64_t threads, double share)
{
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        set_part(rank, SPLIT_CPU_WAIT, (1 - share) * (rank->window_s - rank->mpi_s));
        rank->user_cpu_s = share * RUN_S * (double)threads;
        rank->evidence.busy_threads = threads;
        rank->evidence.all_cpu_wait_s = (1 - share) * RUN_S * (double)threads;
    }
}

UNIT_TEST(a_parent_whose_workers_sleep_is_told_of_their_sleep)
{
    make_tasks(1);
    set_all_parts(SPLIT_BLOCKED, 80);
    rank_at(0)->evidence.sleeps = 500; /* on the pool's lock */
    add_blocking_site("clock_nanosleep", 80);
    assert_rules("blocked");
    assert_string_equal(finding_at(0)->title, "The program sleeps at heat.c:42");
    assert_no_advice_has("a lock");
    assert_no_advice_has("500 times");
}

UNIT_TEST(cpu_wait_says_who_competes)
{
    make_step(1, 2);
    starve(8, 0.125);
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "16 threads or processes share 2 cores");
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->openmp = (struct thread_times){8, RUN_S, 200, 0, 600};
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "16 threads share 2 cores");
    assert_has(finding_at(0)->next_step,
               "OMP_NUM_THREADS=1. Or ask for more cores, with --cpus-per-task=8");

    make_step(1, 2);
    allocate_cores(8, 8);
    starve(4, 0.25);
    assert_rules("cpu_wait"); /* and the cores that it leaves idle are not told again */
    assert_has(finding_at(0)->title, "4 threads of a rank are bound to 1 core");
    assert_has(finding_at(0)->next_step, "slot:PE=4");

    make_waits("MPI_Allreduce", 40, 100000, 8);
    bind_all("0-1");
    allocate_cores(2, 2);
    starve(1, 0.5);
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "4 ranks share 2 cores");
    assert_has(finding_at(0)->next_step, "--ntasks-per-node=2");
    assert_near(finding_at(0)->stake_s, 70, 1e-9);

    make_tasks(1);
    starve(1, 0.5);
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "outside the step");
    starve(2, 0.1); /* its own second thread explains only a factor of 2 in 10 */
    allocate_cores(1, 1);
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "outside the step");

    make_step(1, 3);
    bind_all("0-1");
    allocate_cores(2, 2);
    starve(1, 0.6);
    rank_at(2)->user_cpu_s = rank_at(2)->evidence.all_cpu_wait_s =
        1; /* so it competes for nothing */
    set_part(rank_at(2), SPLIT_CPU_WAIT, 0);
    set_compute(rank_at(2), 1);
    add_call("MPI_Recv", made_spread(0, 33, 99, 2), 1, 0);
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "outside the step");
    rank_at(2)->evidence.all_cpu_wait_s = 50; /* after each of its naps */
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "outside the step");

    make_step(1, 2);
    starve(2, 0.5);
    add_even_call("MPI_Recv", RUN_S, 1, 4); /* none of it on the leading threads */
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->next_step, "Another thread of the rank waits in MPI_Recv");
}

UNIT_TEST(a_lack_of_cpus_hides_no_imbalance)
{
    make_step(1, 2);
    set_compute(rank_at(1), 0);
    starve(1, 0.15);
    assert_rules("cpu_wait load_imbalance");
    assert_near(finding_at(1)->stake_s, 7.5, 1e-9);
}

UNIT_TEST(lacking_a_cpu_during_a_long_wait_costs_nothing)
{
    make_waits("MPI_Allreduce", 50, 10, 8);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        set_part(rank, SPLIT_CPU_WAIT, 0.1);
        rank->evidence.all_cpu_wait_s = rank->user_cpu_s = 50;
    }
    assert_rules("collectives");
}

UNIT_TEST(a_lack_of_cpus_hides_no_mpi_io)
{
    make_waits("MPI_File_write_at_all", 60, 10, 1 << 26);
    set_all_parts(SPLIT_FILE_IO, 60);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->evidence.mpi_io_s = 60;
    starve(1, 0.25);
    assert_rules("mpi_io cpu_wait");
    assert_near(finding_at(0)->stake_s, 60, 1e-9);
    assert_near(finding_at(1)->stake_s, 30, 1e-9);
}

UNIT_TEST(kernel_time_tells_faults_from_calls)
{
    static const struct {
        struct split_evidence evidence;
        const char *title, *advice;
    } cases[] = {{{.minor_faults = 40000000}, "to page faults", "MALLOC_TRIM_THRESHOLD_"},
                 {{.sleeps = 9000000}, "to system calls", "larger pieces"},
                 {{.minor_faults = 40000}, "to system calls", "strace -c"}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        make_tasks(1);
        set_all_parts(SPLIT_KERNEL, 80);
        rank_at(0)->evidence = cases[i].evidence;
        assert_rules("kernel_time");
        assert_has(finding_at(0)->title, cases[i].title);
        assert_has(finding_at(0)->next_step, cases[i].advice);
    }
    set_all_parts(SPLIT_KERNEL, 15);
    starve(1, 0.2);
    assert_rules("cpu_wait kernel_time");
}

UNIT_TEST(a_parent_that_waits_for_its_pool_is_at_work)
{
    make_tasks(1);
    allocate_cores(4, 4);
    bind_all("0-3");
    set_all_parts(SPLIT_HELPERS, 98);
    rank_at(0)->user_cpu_s = 390;
    assert_verdict("Healthy");
    rank_at(0)->user_cpu_s = 2; /* nobody waited for the workers */
    assert_verdict("Healthy");
    rank_at(0)->user_cpu_s = 98;
    assert_rules("idle_cores");
    assert_has(finding_at(0)->next_step, "--cpus-per-task=1");
    rank_at(0)->user_cpu_s = 390;
    set_all_parts(SPLIT_HELPERS, 25);
    set_all_parts(SPLIT_CPU_WAIT, 73);
    rank_at(0)->evidence = (struct split_evidence){.busy_threads = 16, .all_cpu_wait_s = 1170};
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "16 threads or processes share 4 cores");
    /* One of them always runs, so the parent only sees that its helpers work. */
    set_all_parts(SPLIT_CPU_WAIT, 0);
    set_all_parts(SPLIT_HELPERS, 98);
    assert_rules("cpu_wait");
    assert_has(finding_at(0)->title, "16 threads or processes share 4 cores");
    assert_near(finding_at(0)->stake_s, 98 * 0.75, 1e-9);
}

UNIT_TEST(cores_and_threads_that_idle_during_a_stall_are_not_told_again)
{
    make_tasks(1);
    allocate_cores(4, 4);
    bind_all("0-3");
    set_all_parts(SPLIT_BLOCKED, 50);
    rank_at(0)->user_cpu_s = 200;
    rank_at(0)->openmp = (struct thread_times){4, 50, 250, 150, 0};
    assert_rules("blocked");
    /* It also runs serial code for 40 of the other 50 s. */
    rank_at(0)->openmp = (struct thread_times){4, 10, 130, 270, 0};
    assert_rules("blocked idle_threads");
    assert_near(finding_at(1)->stake_s, 30, 1e-9);
}

UNIT_TEST(a_host_may_sleep_while_its_gpu_works)
{
    make_tasks(1);
    set_all_parts(SPLIT_BLOCKED, 95);
    add_gpu(0, 93, 93);
    assert_verdict("Healthy");
    ((struct device_row *)devices_table(&step)->rows)->allotted = 2;
    assert_rules("gpu_idle");
    make_tasks(1);
    set_all_parts(SPLIT_BLOCKED, 95);
    add_gpu(0, 30, 30);
    assert_rules("blocked");
    assert_near(finding_at(0)->stake_s, 70, 1e-9);
}

UNIT_TEST(health_needs_measured_work)
{
    make_tasks(1);
    assert_verdict("Healthy");
    set_all_parts(SPLIT_UNEXPLAINED, 14);
    assert_verdict("Healthy");
    set_all_parts(SPLIT_UNEXPLAINED, 16);
    set_all_parts(SPLIT_CPU_WAIT, NAN);
    assert_verdict("16.0% of the run is unexplained; the kernel");
    make_tasks(1);
    set_all_parts(SPLIT_BLOCKED, 9);
    set_all_parts(SPLIT_CPU_WAIT, 12);
    assert_verdict("take 21.0% of the run");

    make_step(1, 4);
    forget_splits();
    assert_verdict("does not say whether");
    set_compute(rank_at(1), 20);
    assert_rules("load_imbalance");
    assert_has(finding_at(0)->evidence, "is outside MPI for");
}

UNIT_TEST(suspended_time_counts_nowhere)
{
    for (int blocked_s = 0; blocked_s <= 20; blocked_s += 20) {
        make_step(1, 4);
        FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
            rank->elapsed_s += rank->split.s[SPLIT_SUSPENDED] = 900;
        set_all_parts(SPLIT_BLOCKED, blocked_s);
        if (!blocked_s)
            assert_verdict("Healthy");
    }
    assert_rules("blocked");
    assert_near(finding_at(0)->share, 0.2, 1e-9);
}

UNIT_TEST(waiting_for_a_user_or_for_other_steps_is_not_judged)
{
    make_tasks(1);
    allocate_cores(8, 8);
    set_all_parts(SPLIT_BLOCKED, 99);
    rank_at(0)->evidence.is_interactive = true;
    assert_verdict("interactive");
    rank_at(0)->evidence = (struct split_evidence){.ran_launcher = true};
    assert_verdict("launched");
}

UNIT_TEST(every_rule_has_been_tested)
{
    assert_all_were_seen(blocked_rules);
    assert_all_were_seen(cpu_rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_loss_counts_from_its_share_with_or_without_mpi),
        cmocka_unit_test(a_cause_has_the_others_wait_at_stake_and_is_no_imbalance),
        cmocka_unit_test(a_rank_that_formats_a_checkpoint_is_not_told_to_balance_the_load),
        cmocka_unit_test(a_wait_with_several_causes_is_shared_out),
        cmocka_unit_test(ranks_that_sleep_while_another_computes_do_not_wait_for_it),
        cmocka_unit_test(a_node_that_lacks_cpus_is_not_slow),
        cmocka_unit_test(blocked_says_where_and_on_what),
        cmocka_unit_test(a_parent_whose_workers_sleep_is_told_of_their_sleep),
        cmocka_unit_test(cpu_wait_says_who_competes),
        cmocka_unit_test(a_lack_of_cpus_hides_no_imbalance),
        cmocka_unit_test(lacking_a_cpu_during_a_long_wait_costs_nothing),
        cmocka_unit_test(a_lack_of_cpus_hides_no_mpi_io),
        cmocka_unit_test(kernel_time_tells_faults_from_calls),
        cmocka_unit_test(a_parent_that_waits_for_its_pool_is_at_work),
        cmocka_unit_test(cores_and_threads_that_idle_during_a_stall_are_not_told_again),
        cmocka_unit_test(a_host_may_sleep_while_its_gpu_works),
        cmocka_unit_test(health_needs_measured_work),
        cmocka_unit_test(suspended_time_counts_nowhere),
        cmocka_unit_test(waiting_for_a_user_or_for_other_steps_is_not_judged),
        cmocka_unit_test(every_rule_has_been_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
