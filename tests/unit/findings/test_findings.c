/* The rules on balance and resources, the verdict and the booking, on steps made by hand. */
#include "made_step.h"

#include "findings/rules.h"
#include "sources/samples/tables.h"

#include <signal.h>

/* Rank 3 of 4 computes all the time, and the others wait for it in a collective. */
static void make_imbalance(double others_s)
{
    make_step(1, 4);
    set_all_compute(others_s);
    set_compute(rank_at(3), RUN_S);
    double wait_s = RUN_S - others_s;
    add_call("MPI_Allreduce", made_spread(0, 0.75 * wait_s, wait_s, 0), 100, 8);
}

UNIT_TEST(imbalance_counts_from_a_tenth_and_is_not_booked_to_collectives)
{
    make_imbalance(87);
    assert_verdict("Healthy");
    make_imbalance(86);
    assert_rules("load_imbalance");
    make_imbalance(20);
    add_region("output of rank 0", made_spread(0, 5, 90, 0));
    add_region("solve", made_spread(10, 30, 90, 3));
    assert_rules("load_imbalance");
    assert_near(finding_at(0)->stake_s, 60, 1e-9);
    assert_string_equal(finding_at(0)->title,
                        "Load imbalance in \"solve\": the others wait for rank 3");
}

static void add_function(const char *name, struct spread self, struct spread total)
{
    table_append(
        &call_paths_in(&step)->symbols,
        &(struct symbol_row){{NOT_KNOWN, SYMBOL_NATIVE, name}, {.self = self, .total = total}});
}

UNIT_TEST(imbalance_names_the_function_that_has_the_excess_or_else_the_nearest_caller)
{
    for (int callees = 1; callees <= 3; callees += 2) {
        make_imbalance(20);
        set_features("mpi,sample");
        add_function("main", made_spread(0, 0, 0, 0), made_spread(20, 40, 100, 3));
        add_function("solve", made_spread(0, 0, 0, 0), made_spread(10, 30, 90, 3));
        struct spread each = made_spread(9.0 / callees, 29.0 / callees, 89.0 / callees, 3);
        for (int i = 0; i < callees; i++)
            add_function("sweep", each, each);
        assert_rules("load_imbalance");
        assert_has(finding_at(0)->title, callees == 1 ? " in sweep:" : " in solve:");
    }
}

/* Those ranks only wait, in a call that so many ranks make. */
static void make_idle(const char *call, int64_t callers, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        set_compute(rank_at(i), 1);
    double mean_s = 99.0 * (double)count / (double)step.ranks.count;
    add_call(call, made_spread(0, mean_s, 99, (int64_t)first), 1, 0);
    ((struct merged_row *)table_row(&step.calls, 0))->ranks = callers;
}

UNIT_TEST(a_server_may_wait_on_any_rank)
{
    const char *calls[] = {"MPI_Recv", "MPI_Iprobe", "MPI_Barrier"};
    for (size_t server = 0; server < 4; server++) {
        for (size_t i = 0; i < LENGTH_OF(calls); i++) {
            make_step(2, 2);
            make_idle(calls[i], 4, server, 1);
            assert_verdict("Healthy");
            assert_has(step_digest(&step)->verdict, "waits to serve");
        }
    }
    set_compute(rank_at(1), 50);
    assert_rules("load_imbalance");
    assert_near(finding_at(0)->stake_s, 50.0 / 3, 1e-9);
    assert_has(finding_at(0)->evidence, "without rank 3, which only serves");
}

UNIT_TEST(servers_are_a_minority_and_wait_for_requests)
{
    make_step(3, 2);
    make_idle("MPI_Probe", 6, 4, 2);
    assert_verdict("Healthy");
    make_step(1, 6);
    make_idle("MPI_Waitany", 2, 4, 2);
    assert_verdict("Healthy");
    make_step(1, 6);
    make_idle("MPI_Allreduce", 6, 4, 2);
    assert_rules("load_imbalance");
    make_step(1, 4);
    make_idle("MPI_Sendrecv", 4, 3, 1); /* its part of the domain is empty */
    assert_rules("load_imbalance");
    for (int64_t ranks = 2; ranks <= 4; ranks += 2) {
        make_step(1, ranks);
        make_idle("MPI_Recv", ranks / 2, 0, (size_t)ranks / 2);
        assert_rules("load_imbalance");
    }
}

/* Node n0 runs ocean, and n1 runs air. */
static void make_coupled(double air_s)
{
    make_step(2, 4);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        replace_text(&rank->command, rank->rank < 4 ? "./ocean in" : "python3 air.py");
        set_compute(rank, rank->rank < 4 ? RUN_S : air_s);
    }
}

UNIT_TEST(different_programs_are_not_compared_as_one)
{
    make_coupled(90);
    assert_verdict("Healthy");
    make_coupled(33);
    assert_rules("load_imbalance");
    assert_string_equal(finding_at(0)->title, "The program air.py waits for the program ocean");
    assert_has(finding_at(0)->next_step, "try 6 for ocean and 2 for air.py");
    make_coupled(60);
    for (size_t i = 1; i < 4; i++)
        set_compute(rank_at(i), 40);
    assert_rules("load_imbalance");
    assert_has(finding_at(0)->title, "wait for rank 0");
    assert_has(finding_at(0)->evidence, "a mean of 55.0 s in ocean");
}

UNIT_TEST(without_communication_nobody_waits_and_no_rank_is_slowest)
{
    for (int short_s = 10; short_s <= 70; short_s += 60) {
        make_tasks(4);
        for (size_t i = 1; i < 4; i++)
            rank_at(i)->elapsed_s = rank_at(i)->window_s = rank_at(i)->user_cpu_s = short_s;
        assert_rules(short_s == 10 ? "idle_cores" : "");
        assert_int_equal(step_digest(&step)->efficiency.slowest_rank, NOT_KNOWN);
        if (short_s == 10)
            assert_has(finding_at(0)->next_step, "--array=0-3");
        else
            assert_verdict("end early");
    }
}

UNIT_TEST(a_slow_node_is_slow_in_all_its_ranks)
{
    make_step(8, 4);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        set_compute(rank, rank->rank / 4 == 5 ? RUN_S : 70);
    assert_rules("slow_node");
    assert_near(finding_at(0)->stake_s, 30, 1e-9);
    assert_has(finding_at(0)->next_step, "--exclude=n5.");
    set_compute(rank_at(21), 70);
    assert_rules("load_imbalance");

    /* A node with fewer ranks is not the typical one, wherever its time ranks. */
    for (int64_t small = 1; small < 8; small++) {
        make_step(8, 4);
        FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
            set_compute(rank, rank->rank < 4 ? RUN_S : 70 - (double)(rank->rank >> 2) / 100);
        replace_text(&rank_at((size_t)small * 4)->node, small == 1 ? "n2" : "n1");
        assert_rules("slow_node");
        assert_has(finding_at(0)->next_step, "--exclude=n0.");
    }
}

UNIT_TEST(work_that_grows_with_the_rank_is_no_slow_node)
{
    for (int64_t nodes = 2; nodes < 40; nodes++) {
        for (int64_t per_node = 1; per_node < 9; per_node++) {
            make_step(nodes, per_node);
            FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
                set_compute(rank, RUN_S * (double)(rank->rank + 1) / (double)(nodes * per_node));
            assert_rules("load_imbalance");
        }
    }
}

static const char *next_step_for(const char *executable)
{
    replace_text(&((struct launch_row *)step.launch.rows)->executable, executable);
    free(found_rules());
    return finding_at(0)->next_step;
}

UNIT_TEST(a_known_program_is_told_its_own_options)
{
    make_imbalance(20);
    assert_has(next_step_for("lmp"), "fix balance");
    assert_has(next_step_for("lmp_mpi"), "fix balance");
    assert_has(next_step_for("gmx_mpi_d"), "-dlb");
    assert_has(next_step_for("lmpx"), "jobprof_begin");
    make_waits("MPI_Alltoall", 40, 1000, 1 << 24);
    assert_has(next_step_for("pw.x"), "-nk");
    assert_has(next_step_for("gmx_mpi"), "-npme");
    make_waits("MPI_Neighbor_alltoall", 40, 1000, 1 << 24);
    assert_has(next_step_for("pw.x"), "fewer ranks, or send less");
    make_waits("MPI_Bcast", 40, 1000, 1 << 24);
    assert_has(next_step_for("pw.x"), "fewer ranks, or send less");
}

UNIT_TEST(pinning_is_the_cause_of_the_waits_that_come_with_it)
{
    make_imbalance(20);
    bind_all("2");
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->user_cpu_s = 25;
    assert_rules("pinned_ranks");
    assert_near(finding_at(0)->stake_s, 75, 1e-9);
    make_step(1, 4);
    bind_all("0-3");
    assert_verdict("Healthy");
}

UNIT_TEST(oversubscription_without_a_split_is_no_finding_and_no_health)
{
    const char *calls[] = {"MPI_Allreduce", "MPI_Wait"};
    for (size_t i = 0; i < LENGTH_OF(calls); i++) {
        make_waits(calls[i], 55, 1000, 8);
        set_compute(rank_at(1), 60);
        bind_all("0-1");
        allocate_cores(2, 2);
        forget_splits();
        assert_verdict("Not judged");
    }
}

UNIT_TEST(threads_and_hyperthreads_are_not_idle_cores)
{
    make_step(2, 4);
    allocate_cores(4, 8);
    assert_verdict("Healthy");
    allocate_cores(16, 32);
    assert_rules("idle_cores");
    assert_near(finding_at(0)->stake_s, 75, 1e-9);
    assert_has(finding_at(0)->next_step, "bound to only 4 CPUs");
    bind_all("0-31");
    assert_rules("idle_cores");
    assert_has(finding_at(0)->next_step, "Start more ranks,");
    rank_at(0)->openmp = (struct thread_times){1, RUN_S, RUN_S};
    assert_rules("idle_cores");
    assert_has(finding_at(0)->next_step, "OMP_NUM_THREADS=4");
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->user_cpu_s = 2.5 * RUN_S;
    assert_verdict("Healthy");
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->user_cpu_s = NAN;
    assert_rules("");
}

UNIT_TEST(memory_counts_from_nine_tenths_of_a_node)
{
    make_step(2, 2);
    rank_at(3)->peak_memory_bytes = 6 * GIB;
    assert_verdict("Healthy");
    rank_at(3)->peak_memory_bytes = 66 * GIB / 10;
    assert_rules("memory");
    assert_string_equal(finding_at(0)->title, "Memory is near the limit on n1");
    assert_near(finding_at(0)->stake_s, 50, 1e-6);
    assert_true(finding_at(0)->is_risk);
    rank_at(2)->peak_memory_bytes = 6 * GIB; /* they must have shared most of it */
    assert_rules("");
    rank_at(3)->signal = SIGKILL;
    assert_rules("memory");
    assert_has(finding_at(0)->title, "ran out of memory");
    assert_near(finding_at(0)->stake_s, RUN_S, 1e-9);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->allocation.memory_bytes = NOT_KNOWN;
    assert_rules("");
}

UNIT_TEST(what_was_not_measured_is_neither_blamed_nor_healthy)
{
    make_imbalance(20);
    table_append(&step.settings, &(struct setting_row){"mpi.exclude", "MPI_Wait"});
    assert_verdict("leave some of MPI out");
    make_imbalance(20);
    rank_at(0)->paused_s = 20;
    assert_verdict("paused");
    make_step(1, 4);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->mpi_s = NAN;
    assert_verdict("not measured");
    make_waits("MPI_Barrier", 60, 10, 0);
    ((struct launch_row *)step.launch.rows)->ranks++;
    assert_verdict("missing");
    make_waits("MPI_Reduce_local", 30, 1, 0);
    assert_verdict("less than 80%");
}

UNIT_TEST(a_deadlock_is_no_finding_and_a_short_run_is_not_judged)
{
    make_waits("MPI_Recv", 90, 1, 8);
    rank_at(1)->complete = false;
    table_append(&step.threads, &(struct thread_row){.rank = 1, .inside_s = 90});
    assert_verdict("cut off");
    make_step(1, 4);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        rank->elapsed_s = rank->window_s = 0.99;
        set_compute(rank, rank->rank == 2 ? 0.99 : 0.1);
    }
    assert_verdict("Too short");
}

UNIT_TEST(the_five_with_most_at_stake_are_kept_in_order)
{
    make_step(1, 4);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        rank->init_s = rank->init_pmix_s = 11;
        rank->window_s = 89;
        rank->peak_memory_bytes = 4 * GIB;
        set_compute(rank, rank->rank == 3 ? 40 : 20);
    }
    add_even_call("MPI_File_write", 13, 10, 8);
    add_even_call("MPI_Send", 12, 9000000, 8);
    add_call("MPI_Bcast", made_spread(24, 39, 44, 0), 10, 8);
    assert_rules("memory collectives load_imbalance mpi_io tiny_messages");
}

static double random_share(void)
{
    return (double)random_below(1001) / 1000;
}

static void make_random_step(void)
{
    make_step(1 + (int64_t)random_below(6), 1 + (int64_t)random_below(6));
    double init_s = 20 * random_share(), base_s = 40 * random_share();
    double spread_s = random_below(2) ? 40 : 1;
    uint64_t slow = random_below(12), trouble = random_below(12);
    uint64_t losses = random_below(1 << SPLIT_PARTS); /* a bit for each part */
    losses &= random_below(1 << SPLIT_PARTS);
    char name[200];
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        rank->init_s = rank->init_pmix_s = init_s;
        rank->window_s = RUN_S - init_s;
        set_compute(rank, base_s * (rank->node[1] == (char)('0' + slow) ? 1 : 0.5) +
                              spread_s * random_share());
        double left_s = rank->window_s - rank->mpi_s;
        for (enum split_part part = SPLIT_KERNEL; part < SPLIT_PARTS; part++) {
            if (losses >> part & 1 && part != SPLIT_COMMUNICATION && part != SPLIT_SUSPENDED)
                left_s -= rank->split.s[part] = left_s * random_share();
        }
        rank->evidence.all_cpu_wait_s = rank->split.s[SPLIT_CPU_WAIT];
        rank->user_cpu_s = random_below(40) ? RUN_S * random_share() : NAN;
        rank->mpi_s = random_below(60) ? rank->mpi_s : NAN;
        rank->complete = random_below(100) > 0;
        rank->peak_memory_bytes = trouble == 0 ? 4 * GIB : NOT_KNOWN;
        rank->allocation.cores *= trouble == 1 ? 4 : 1;
        if (trouble == 2)
            replace_text(&rank->cpus, "0");
        if (trouble > 8) {
            double busy_s = rank->window_s * random_share();
            add_gpu(rank->rank, busy_s, busy_s * random_share());
        }
    }
    const char *calls[] = {"MPI_Send", "MPI_Gather", "MPI_File_read"};
    for (size_t i = 0; i < LENGTH_OF(calls); i++)
        add_even_call(calls[i], 30 * random_share(), (int64_t)random_below(3000000), 8);
    random_bytes(name, sizeof name);
    add_region(name, made_spread(0, 1, 90, (int64_t)random_below(step.ranks.count)));
}

static void assert_plain(const char *text)
{
    assert_true(*text);
    for (; *text; text++)
        assert_true((unsigned char)*text >= ' ');
}

UNIT_TEST(no_second_is_lost_twice_and_the_order_holds)
{
    for (int round = 0; round < 2500; round++) {
        make_random_step();
        char *first = found_rules();
        assert_rules(first);
        assert_false(strstr(first, "slow_node") && strstr(first, "load_imbalance"));
        free(first);
        size_t count = step.digest.findings.count;
        double lost_s = 0;
        for (size_t i = 0; i < count; i++) {
            const struct finding_row *finding = finding_at(i);
            assert_true(finding->stake_s > 0 &&
                        finding->stake_s <= (i ? finding[-1].stake_s : RUN_S));
            lost_s += finding->is_risk ? 0 : finding->stake_s;
            assert_plain(finding->title);
            assert_plain(finding->evidence);
            assert_plain(finding->next_step);
        }
        const struct digest_row *digest = step_digest(&step);
        assert_true(count <= MOST_FINDINGS && lost_s <= RUN_S + 1e-9);
        assert_false(digest->healthy && (count || !digest->complete));
        assert_in_range(strlen(digest->verdict), 1, 86);
    }
}

UNIT_TEST(every_rule_has_been_tested)
{
    assert_all_were_seen(resource_rules);
    assert_all_were_seen(balance_rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(imbalance_counts_from_a_tenth_and_is_not_booked_to_collectives),
        cmocka_unit_test(
            imbalance_names_the_function_that_has_the_excess_or_else_the_nearest_caller),
        cmocka_unit_test(a_server_may_wait_on_any_rank),
        cmocka_unit_test(servers_are_a_minority_and_wait_for_requests),
        cmocka_unit_test(different_programs_are_not_compared_as_one),
        cmocka_unit_test(without_communication_nobody_waits_and_no_rank_is_slowest),
        cmocka_unit_test(a_slow_node_is_slow_in_all_its_ranks),
        cmocka_unit_test(work_that_grows_with_the_rank_is_no_slow_node),
        cmocka_unit_test(a_known_program_is_told_its_own_options),
        cmocka_unit_test(pinning_is_the_cause_of_the_waits_that_come_with_it),
        cmocka_unit_test(oversubscription_without_a_split_is_no_finding_and_no_health),
        cmocka_unit_test(threads_and_hyperthreads_are_not_idle_cores),
        cmocka_unit_test(memory_counts_from_nine_tenths_of_a_node),
        cmocka_unit_test(what_was_not_measured_is_neither_blamed_nor_healthy),
        cmocka_unit_test(a_deadlock_is_no_finding_and_a_short_run_is_not_judged),
        cmocka_unit_test(the_five_with_most_at_stake_are_kept_in_order),
        cmocka_unit_test(every_rule_has_been_tested),
        cmocka_unit_test(no_second_is_lost_twice_and_the_order_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
