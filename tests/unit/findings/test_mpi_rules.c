/* The rules on time in MPI, on steps made by hand: thresholds, stakes and advice. */
#include "made_step.h"

#include "findings/rules.h"

UNIT_TEST(the_advice_on_collectives_follows_their_size_and_length)
{
    make_waits("MPI_Allreduce", 14, 1000, 8);
    assert_verdict("Healthy");
    static const struct {
        const char *call;
        int64_t calls, bytes;
        const char *advice;
    } cases[] = {{"MPI_Allreduce", 1000, 8, "different times"},
                 {"MPI_Allreduce", 1000000, 8, "Combine"},
                 {"MPI_Barrier", 1000000, 0, "barriers"},
                 {"MPI_Comm_split", 1000, 0, "once and keep"},
                 {"MPI_Alltoall", 30000, 60000, "send less"},
                 {"MPI_Alltoallv_c", 1000, 1 << 24, "send less"}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        make_waits(cases[i].call, 16, cases[i].calls, cases[i].bytes);
        assert_rules("collectives");
        assert_near(finding_at(0)->stake_s, 16, 1e-9);
        assert_has(finding_at(0)->next_step, cases[i].advice);
    }
}

UNIT_TEST(waits_count_alike_in_collectives_and_for_messages)
{
    for (int seconds = 14; seconds <= 16; seconds += 2) {
        make_waits("MPI_Barrier", seconds, 1000, 0);
        assert_rules(seconds < 15 ? "" : "collectives");
        make_waits("MPI_Recv", seconds, 1000, 1024);
        assert_rules(seconds < 15 ? "" : "point_to_point");
    }
    assert_string_equal(finding_at(0)->evidence,
                        "A rank spends 16.0 s on messages, on average. MPI_Recv takes 16.0 s of "
                        "that; the ranks make 4,000 calls in all, of 1.00 KiB and 16.0 ms each.");
}

UNIT_TEST(polling_has_advice_of_its_own)
{
    make_waits("MPI_Testany", 40, 9000000, 0);
    table_clear(&step.sizes);
    assert_rules("point_to_point");
    assert_has(finding_at(0)->next_step, "keep asking");
    make_waits("MPI_Testany", 40, 1000, 0);
    assert_rules("point_to_point");
    assert_has(finding_at(0)->next_step, "--profile=trace");
}

UNIT_TEST(a_call_is_judged_by_its_class)
{
    static const struct {
        const char *call, *rule, *advice;
    } cases[] = {{"MPI_Win_complete", "point_to_point", "larger problem"},
                 {"MPI_Win_post", "point_to_point", "larger problem"},
                 {"MPI_Pready", "point_to_point", "larger problem"},
                 {"MPI_Buffer_detach", "point_to_point", "larger problem"},
                 {"MPI_Parrived", "point_to_point", "keep asking"},
                 {"MPI_Request_get_status", "point_to_point", "keep asking"},
                 {"MPI_Comm_idup", "collectives", "once and keep"},
                 {"MPI_Intercomm_merge", "collectives", "once and keep"},
                 {"MPI_Comm_spawn", "collectives", "once and keep"},
                 {"MPI_Win_free", "collectives", "once and keep"},
                 {"MPIX_Comm_agree", "collectives", "less often"},
                 {"MPI_File_write_at", "mpi_io", "use the collective calls"},
                 {"MPI_File_write_ordered", "mpi_io", "fewer accesses"},
                 {"MPI_File_close", "mpi_io", "keep one open"}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        make_waits(cases[i].call, 40, 9000000, 1024);
        assert_rules(cases[i].rule);
        assert_has(finding_at(0)->next_step, cases[i].advice);
    }
}

UNIT_TEST(ranks_that_were_kept_off_their_cpus_are_said_to_be)
{
    make_waits("MPI_Allreduce", 50, 1000, 8);
    forget_splits();
    assert_rules("collectives");
    assert_null(strstr(finding_at(0)->evidence, "CPU"));
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->user_cpu_s = 60;
    assert_rules("collectives");
    assert_has(finding_at(0)->evidence, "on a CPU for only 60.0% of the run");
    rank_at(0)->complete = false; /* its CPU time is that of some earlier moment */
    assert_rules("collectives");
    assert_null(strstr(finding_at(0)->evidence, "CPU"));
}

UNIT_TEST(a_flood_needs_many_messages_and_tiny_ones)
{
    make_waits("MPI_Send", 40, 1100000, 128);
    assert_rules("tiny_messages");
    assert_near(finding_at(0)->stake_s, 22, 1e-9);
    make_waits("MPI_Send", 40, 900000, 128);
    assert_rules("point_to_point");
    make_waits("MPI_Send", 40, 1100000, 256);
    assert_rules("point_to_point");
    make_waits("MPI_Send", 5, 9000000, 8);
    assert_verdict("Healthy");
}

UNIT_TEST(waiting_for_a_rank_that_writes_is_booked_to_mpi_io)
{
    make_step(1, 4);
    set_all_compute(60);
    add_call("MPI_File_write", made_spread(0, 10, 40, 0), 10, GIB);
    add_call("MPI_Barrier", made_spread(0, 30, 40, 1), 10, 0);
    assert_rules("mpi_io");
    assert_near(finding_at(0)->stake_s, 40, 1e-9);
}

UNIT_TEST(waiting_in_a_collective_write_is_booked_to_imbalance)
{
    make_step(1, 4);
    set_all_compute(40);
    set_compute(rank_at(3), 80);
    add_call("MPI_File_write_all", made_spread(1, 31, 41, 0), 10, GIB);
    add_even_call("MPI_Alltoall", 19, 1000, 8);
    assert_rules("load_imbalance collectives");
}

UNIT_TEST(start_up_counts_from_a_tenth)
{
    for (int seconds = 9; seconds <= 11; seconds += 2) {
        make_step(2, 2);
        FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
            rank->init_s = rank->init_pmix_s = seconds;
            rank->window_s -= seconds;
        }
        assert_rules(seconds < 10 ? "" : "slow_startup");
    }
    assert_has(finding_at(0)->next_step, "your site");
}

UNIT_TEST(a_slow_start_outside_pmix_is_not_healthy)
{
    for (int pmix_s = 0; pmix_s <= 2; pmix_s += 2) {
        make_step(2, 2);
        FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
            rank->init_s = 40;
            rank->init_pmix_s = pmix_s;
            rank->window_s -= 40;
        }
        assert_rules("slow_startup");
        assert_near(finding_at(0)->stake_s, 40, 1e-9);
        assert_has(finding_at(0)->evidence, pmix_s ? "of which 2.00 s" : "no PMIx call");
    }
}

UNIT_TEST(every_rule_has_been_tested)
{
    assert_all_were_seen(mpi_rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_advice_on_collectives_follows_their_size_and_length),
        cmocka_unit_test(waits_count_alike_in_collectives_and_for_messages),
        cmocka_unit_test(polling_has_advice_of_its_own),
        cmocka_unit_test(a_call_is_judged_by_its_class),
        cmocka_unit_test(ranks_that_were_kept_off_their_cpus_are_said_to_be),
        cmocka_unit_test(a_flood_needs_many_messages_and_tiny_ones),
        cmocka_unit_test(waiting_for_a_rank_that_writes_is_booked_to_mpi_io),
        cmocka_unit_test(waiting_in_a_collective_write_is_booked_to_imbalance),
        cmocka_unit_test(start_up_counts_from_a_tenth),
        cmocka_unit_test(a_slow_start_outside_pmix_is_not_healthy),
        cmocka_unit_test(every_rule_has_been_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
