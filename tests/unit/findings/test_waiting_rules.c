/* The rules on steps whose waiting was measured: who gets the wait, and what is left as transfer.
 */
#include "made_step.h"

#include "findings/rules.h"
#include "sources/waits/tables.h"

enum {
    RANKS = 4
};

static const struct site_key *site;
static int64_t chemistry;

static struct rank_waits_row *waits_at(size_t rank)
{
    return table_row(rank_waits_table(&step), rank);
}

/* Each rank spends that long in the call, at one line. The window would take `ideal_s` if transfers
 * took no time. */
static void make_divided(const char *call, double wait_s, double transfer_s, double ideal_s)
{
    make_waits(call, wait_s + transfer_s, 1000, 8);
    chemistry = (int64_t)step.tree.count;
    add_region("chemistry", made_spread(10, 10, 10, 0));
    for (int64_t rank = 0; rank < RANKS; rank++)
        table_append(rank_waits_table(&step), &(struct rank_waits_row){rank,
                                                                       WAITS_SAMPLED,
                                                                       {wait_s},
                                                                       transfer_s,
                                                                       .ideal_s = ideal_s,
                                                                       .sampled_wait_s = NAN});
    double time_s = wait_s + transfer_s;
    site = table_append(
        sites_table(&step),
        &(struct site_row){{SITE_OF_MPI, call, "step", "app", "solver.f90", 212, NOT_KNOWN},
                           RANKS,
                           .time = made_spread(time_s, time_s, time_s, 0),
                           .waits = {RANKS, made_spread(wait_s, wait_s, wait_s, 0),
                                     made_spread(transfer_s, transfer_s, transfer_s, 0)}});
}

static void add_cause(int64_t rank, int64_t region, enum split_part doing, double caused_s,
                      double in_turn_s)
{
    table_append(rank_causes_table(&step),
                 &(struct rank_cause_row){rank, region, "", doing, caused_s, 0, in_turn_s,
                                          (int64_t)site_hash(site), caused_s});
}

static void add_even_causes(enum split_part doing, double caused_s, double in_turn_s)
{
    for (int64_t rank = 0; rank < RANKS; rank++)
        add_cause(rank, chemistry, doing, caused_s, in_turn_s);
}

UNIT_TEST(ranks_that_are_late_in_turn_do_not_blame_the_network)
{
    make_divided("MPI_Allreduce", 34, 1, 99);
    add_even_causes(SPLIT_PROGRAM, 34, 0);
    assert_rules("moving_imbalance");
    assert_near(finding_at(0)->stake_s, 34, 1e-6);
    assert_string_equal(
        finding_at(0)->title,
        "Ranks wait at solver.f90:212 for a rank that changes from step to step; it "
        "is in \"chemistry\"");
    make_divided("MPI_Allreduce", 9, 1, 99);
    add_even_causes(SPLIT_PROGRAM, 9, 0);
    assert_verdict("Healthy");
}

UNIT_TEST(ranks_that_pass_a_token_are_serialised)
{
    make_divided("MPI_Recv", 74, 1, 99);
    add_even_causes(SPLIT_PROGRAM, 74, 70);
    assert_rules("serialisation");
    assert_near(finding_at(0)->stake_s, 74, 1e-6);
    assert_has(finding_at(0)->title, "one after another in \"chemistry\"");
}

UNIT_TEST(the_rules_on_calls_keep_only_transfer)
{
    for (int i = 0; i < 2; i++) {
        make_divided(i ? "MPI_Recv" : "MPI_Alltoall", 30, 20, 80);
        add_even_causes(SPLIT_PROGRAM, 30, 0);
        assert_rules(i ? "moving_imbalance point_to_point" : "moving_imbalance collectives");
        assert_near(finding_at(0)->stake_s, 30, 1e-6);
        assert_near(finding_at(1)->stake_s, 20, 1e-6);
        assert_null(strstr(finding_at(1)->title, "wait"));
        assert_null(strstr(finding_at(1)->next_step, "different times"));
    }
}

UNIT_TEST(the_wait_for_a_reply_is_the_networks)
{
    make_divided("MPI_Recv", 30, 30, 40);
    assert_rules("point_to_point");
    assert_near(finding_at(0)->stake_s, 60, 1e-6);
}

UNIT_TEST(waiting_with_no_cause_blames_nothing)
{
    make_divided("MPI_Waitall", 40, 1, 99);
    assert_verdict("wait for each other for 40.0% of the run, and no cause was found");
}

UNIT_TEST(a_loss_that_ranks_have_in_turn_gets_their_wait)
{
    for (int i = 0; i < 2; i++) {
        enum split_part part = i ? SPLIT_FILE_IO : SPLIT_BLOCKED;
        make_divided("MPI_Barrier", 60, 0, 100);
        set_all_parts(part, 20);
        add_even_causes(part, 60, 0);
        assert_rules(i ? "file_io" : "blocked");
        assert_near(finding_at(0)->stake_s, 80, 1e-6);
        assert_has(finding_at(0)->evidence, "also waits 60.0 s for the others at solver.f90:212");
    }
}

UNIT_TEST(a_loss_causes_no_more_than_its_own_length)
{
    make_divided("MPI_Barrier", 40, 0, 100);
    set_all_parts(SPLIT_BLOCKED, 0.1);
    add_even_causes(SPLIT_BLOCKED, 40, 0);
    assert_verdict("no cause was found");
}

UNIT_TEST(a_rank_that_is_always_late_is_booked_once)
{
    for (int moving_s = 0; moving_s <= 20; moving_s += 20) {
        make_divided("MPI_Allreduce", 30 + moving_s, 0, 100);
        for (size_t rank = 0; rank < RANKS; rank++) {
            waits_at(rank)->waits.wait_s = moving_s + (rank ? 40 : 0);
            set_compute(rank_at(rank), RUN_S - waits_at(rank)->waits.wait_s);
            if (!rank)
                add_cause(0, NOT_KNOWN, SPLIT_PROGRAM, 120, 0);
            add_cause((int64_t)rank, chemistry, SPLIT_PROGRAM, moving_s, 0);
        }
        assert_rules(moving_s ? "load_imbalance moving_imbalance" : "load_imbalance");
        assert_near(finding_at(0)->stake_s, 30, 1e-6);
        assert_has(finding_at(0)->evidence, "wait for it chiefly at solver.f90:212");
    }
    assert_near(finding_at(1)->stake_s, 20, 1e-6);
    assert_has(finding_at(1)->title, "chemistry");
}

UNIT_TEST(every_rule_has_been_tested)
{
    assert_all_were_seen(late_rank_rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_are_late_in_turn_do_not_blame_the_network),
        cmocka_unit_test(ranks_that_pass_a_token_are_serialised),
        cmocka_unit_test(the_rules_on_calls_keep_only_transfer),
        cmocka_unit_test(the_wait_for_a_reply_is_the_networks),
        cmocka_unit_test(waiting_with_no_cause_blames_nothing),
        cmocka_unit_test(a_loss_that_ranks_have_in_turn_gets_their_wait),
        cmocka_unit_test(a_loss_causes_no_more_than_its_own_length),
        cmocka_unit_test(a_rank_that_is_always_late_is_booked_once),
        cmocka_unit_test(every_rule_has_been_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
