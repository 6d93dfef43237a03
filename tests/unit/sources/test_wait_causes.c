/* The causes of sampled waits, on simulated ranks whose delays are known. */
#include "simulated_ranks.h"
#include "sources/waits/causes/delay.h"
#include "sources/waits/causes/seal.h"

enum {
    ROWS = 400,
    TRANSFER_NS = 500,
};

struct blamed {
    double all, passed_on, in_turn; /* seconds */
};

/* `region` may be NULL for all. */
static struct blamed blamed(const struct simulation *simulation, int only, const char *region)
{
    struct blamed sums = {0};
    for (int i = 0; i < simulation->count; i++) {
        const struct simulated_rank *rank = &simulation->ranks[i];
        FOR_EACH_ROW (const struct found_cause, cause, &rank->found.causes) {
            const struct tree_key *key =
                cause->region == NOT_KNOWN ? NULL
                                           : table_row(&rank->profile.tree, (size_t)cause->region);
            assert_in_range(cause->passed_on_ns, 0, cause->caused_ns);
            assert_in_range(cause->in_turn_ns, 0, cause->caused_ns);
            if ((only != ALL_RANKS && only != i) ||
                (region && (!key || strcmp(key->name, region) != 0)))
                continue;
            sums.all += (double)cause->caused_ns / 1e9;
            sums.passed_on += (double)cause->passed_on_ns / 1e9;
            sums.in_turn += (double)cause->in_turn_ns / 1e9;
        }
    }
    return sums;
}

/* Returns the true waiting. */
static double estimate(struct simulation *simulation)
{
    simulation_end(simulation);
    simulation_estimate(simulation, 1);
    struct simulated_sums sums = simulated_sums(simulation, ALL_RANKS, NULL);
    assert_true(blamed(simulation, ALL_RANKS, NULL).all <= sums.wait + 1e-9);
    return sums.true_wait;
}

#define assert_within(percent, actual, expected) \
    assert_near(actual, expected, (expected) * (percent) / 100)

/* Give or take a hundredth. */
static int64_t about(int64_t ns)
{
    return ns - ns / 100 + (int64_t)random_below((uint64_t)ns / 50 + 1);
}

static void all_solve(struct simulation *simulation, int64_t ns)
{
    for (int rank = 0; rank < simulation->count; rank++)
        simulate_work(simulation, rank, "solve", about(ns));
}

/* With both neighbours in a line. */
static void exchange_halos(struct simulation *simulation)
{
    int count = simulation->count;
    struct simulated_request(*requests)[4] = xcalloc((size_t)count, sizeof *requests);
    size_t *posted = xcalloc((size_t)count, sizeof *posted);
    for (int rank = 0; rank < count; rank++) {
        for (int peer = rank ? rank - 1 : 1; peer <= rank + 1 && peer < count; peer += 2) {
            requests[rank][posted[rank]++] =
                simulate_post(simulation, rank, SAMPLED_RECEIVE, peer, 0);
            requests[rank][posted[rank]] = simulate_post(simulation, rank, SAMPLED_SEND, peer, 0);
            requests[rank][posted[rank]++].is_eager = true;
        }
    }
    for (int rank = 0; rank < count; rank++)
        simulate_completion(simulation, rank, "MPI_Waitall", requests[rank], posted[rank],
                            TRANSFER_NS);
    free(requests);
    free(posted);
}

UNIT_TEST(a_moving_imbalance_is_in_the_region_that_took_longer)
{
    struct simulation simulation = simulation_start(4, 1, 2000);
    for (int step = 0; step < 20000; step++) {
        for (int rank = 0; rank < 4; rank++)
            simulate_work(&simulation, rank, "chemistry",
                          (rank == step % 4 ? 30 : 10) * MICROSECOND);
        all_solve(&simulation, 50 * MICROSECOND);
        simulate_allreduce(&simulation, TRANSFER_NS);
    }
    double wait = estimate(&simulation);
    struct blamed all = blamed(&simulation, ALL_RANKS, "chemistry");
    assert_within(5, all.all, wait);
    assert_true(all.passed_on + all.in_turn < wait / 100);
    for (int rank = 0; rank < 4; rank++)
        assert_within(20, blamed(&simulation, rank, "chemistry").all, wait / 4);
    simulation_destroy(&simulation);
}

/* Each rank works on what it gets from the one before. The first is slowest. */
static struct simulation pipeline(int ranks, int steps, int64_t work_ns)
{
    struct simulation simulation = simulation_start(ranks, 2, ROWS);
    for (int step = 0; step < steps; step++) {
        simulate_work(&simulation, 0, "chemistry", 100 * MICROSECOND);
        for (int rank = 0; rank < ranks; rank++) {
            simulate_work(&simulation, rank, "solve", about(work_ns));
            if (rank + 1 < ranks)
                simulate_message(&simulation, rank, rank + 1, true, 1);
        }
    }
    return simulation;
}

UNIT_TEST(ranks_that_are_late_because_they_waited_are_no_cause)
{
    struct simulation simulation = pipeline(20, 4000, 200 * MICROSECOND);
    double wait = estimate(&simulation);
    struct blamed first = blamed(&simulation, 0, "chemistry");
    assert_within(10, first.all, wait);
    assert_within(3, first.passed_on, first.all * 18 / 19);
    assert_true(first.in_turn < wait / 100);
    simulation_destroy(&simulation);
}

/* Rank 2 is held up by rank 3's noise or by its own, and then for far longer by rank 0. */
UNIT_TEST(a_delay_that_a_longer_wait_has_swallowed_is_not_passed_on)
{
    for (int noisy = 2; noisy <= 3; noisy++) {
        struct simulation simulation = simulation_start(4, 30, ROWS);
        for (int step = 0; step < 20; step++) {
            for (int rank = 0; rank < 4; rank++)
                simulate_work(&simulation, rank, "solve", (rank == noisy ? 11 : 10) * MILLISECOND);
            simulate_work(&simulation, 0, "chemistry", 10 * MILLISECOND);
            simulate_message(&simulation, 3, 2, true, 1);
            simulate_message(&simulation, 0, 2, true, 1);
            simulate_message(&simulation, 2, 1, true, 1);
            simulate_allreduce(&simulation, 1);
        }
        double wait = estimate(&simulation), direct = noisy == 3 ? 0.020 : 0;
        assert_near(blamed(&simulation, noisy, "solve").all, direct, 0.001);
        assert_within(1, blamed(&simulation, 0, "chemistry").all, wait - direct);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_chain_of_thousands_is_followed_to_its_start)
{
    struct simulation simulation = simulation_start(10000, 3, ROWS);
    for (int step = 0; step < 20; step++) {
        simulate_work(&simulation, 0, "chemistry", 100 * MILLISECOND);
        for (int rank = 0; rank + 1 < simulation.count; rank++)
            simulate_message(&simulation, rank, rank + 1, true, 10);
    }
    double wait = estimate(&simulation);
    assert_within(2, blamed(&simulation, 0, "chemistry").all, wait);
    simulation_destroy(&simulation);
}

static struct simulation halos_with_stalls(void)
{
    struct simulation simulation = simulation_start(24, 4, ROWS);
    for (int step = 0; step < 1500; step++) {
        if (step % 500 == 100)
            simulate_work(&simulation, 3, "chemistry", 300 * MILLISECOND);
        if (step % 500 == 300)
            simulate_work(&simulation, 17, "output", 100 * MILLISECOND);
        all_solve(&simulation, 100 * MICROSECOND);
        exchange_halos(&simulation);
    }
    return simulation;
}

UNIT_TEST(stalls_that_spread_through_halos_stay_apart)
{
    struct simulation simulation = halos_with_stalls();
    estimate(&simulation);
    assert_within(2, blamed(&simulation, 3, "chemistry").all, 23 * 0.9);
    assert_within(2, blamed(&simulation, 17, "output").all, 23 * 0.3);
    assert_within(2, blamed(&simulation, 17, "output").passed_on, 21 * 0.3);
    simulation_destroy(&simulation);
}

UNIT_TEST(any_number_of_processes_finds_the_same_causes)
{
    struct simulation simulation = halos_with_stalls();
    simulation_end(&simulation);
    struct bytes alone = {0};
    for (int processes = 1; processes <= 7; processes += 3) {
        struct bytes bytes = {0};
        simulation_estimate(&simulation, processes);
        for (int rank = 0; rank < simulation.count; rank++) {
            FOR_EACH_ROW (struct found_cause, cause, &simulation.ranks[rank].found.causes) {
                struct found_cause copy = *cause;
                copy.function = NULL;
                bytes_add(processes == 1 ? &alone : &bytes, &copy, sizeof copy);
            }
        }
        if (processes > 1) {
            assert_int_equal(bytes.size, alone.size);
            assert_memory_equal(bytes.data, alone.data, alone.size);
        }
        bytes_clear(&bytes);
    }
    assert_true(alone.size > 0);
    bytes_clear(&alone);
    simulation_destroy(&simulation);
}

UNIT_TEST(a_missing_rank_hides_its_causes_and_passes_them_to_nobody)
{
    struct simulation simulation = halos_with_stalls();
    simulation.ranks[3].is_missing = true;
    estimate(&simulation);
    double output = blamed(&simulation, 17, "output").all;
    assert_within(2, output, 19 * 0.3);
    assert_true(blamed(&simulation, ALL_RANKS, NULL).all - output < 0.1);
    simulation_destroy(&simulation);
}

UNIT_TEST(each_rank_of_a_token_ring_has_its_turn)
{
    static const struct {
        int ranks, rounds;
    } rings[] = {{2, 50}, {2, 5000}, {5, 5000}, {100, 50}, {30, 2000}};
    for (size_t i = 0; i < sizeof rings / sizeof *rings; i++) {
        int ranks = rings[i].ranks;
        struct simulation simulation = simulation_start(ranks, i, ROWS);
        for (int round = 0; round < rings[i].rounds; round++) {
            for (int rank = 0; rank < ranks; rank++) {
                simulate_work(&simulation, rank, "chemistry",
                              about((rank ? 100 : 300) * MICROSECOND));
                simulate_message(&simulation, rank, (rank + 1) % ranks, true, TRANSFER_NS);
            }
        }
        double wait = estimate(&simulation);
        struct blamed all = blamed(&simulation, ALL_RANKS, "chemistry");
        assert_within(5, all.all, wait);
        assert_within(10, all.in_turn, wait);
        for (int rank = 0; rank < ranks; rank++)
            assert_within(10, blamed(&simulation, rank, "chemistry").all,
                          wait * (rank ? 1 : 3) / (ranks + 2));
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(ranks_that_write_one_after_another_have_their_turns)
{
    for (int by_message = 0; by_message < 2; by_message++) {
        struct simulation simulation = simulation_start(16, 5, ROWS);
        for (int round = 0; round < 20; round++) {
            all_solve(&simulation, 10 * MILLISECOND);
            simulate_allreduce(&simulation, TRANSFER_NS);
            for (int rank = 0; rank < 16; rank++) {
                simulate_work(&simulation, rank, "output", about(5 * MILLISECOND));
                if (by_message && rank < 15)
                    simulate_message(&simulation, rank, rank + 1, true, TRANSFER_NS);
                else
                    simulate_allreduce(&simulation, TRANSFER_NS);
            }
        }
        double wait = estimate(&simulation);
        struct blamed all = blamed(&simulation, ALL_RANKS, "output");
        assert_within(3, all.all, wait);
        assert_within(10, all.in_turn, wait * 15 / 16);
        for (int rank = 0; rank < 16; rank++)
            assert_within(10, blamed(&simulation, rank, "output").all, wait / 16);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(two_ranks_that_are_late_in_different_phases_are_both_causes)
{
    struct simulation simulation = simulation_start(2, 6, ROWS);
    for (int step = 0; step < 100; step++) {
        for (int late = 0; late < 2; late++) {
            simulate_work(&simulation, late, late ? "output" : "chemistry",
                          (3 - late) * MILLISECOND);
            all_solve(&simulation, 4 * MILLISECOND);
            simulate_message(&simulation, late, 1 - late, true, TRANSFER_NS);
        }
    }
    estimate(&simulation);
    assert_within(5, blamed(&simulation, 0, "chemistry").all, 0.3);
    assert_within(5, blamed(&simulation, 1, "output").all, 0.2);
    assert_true(blamed(&simulation, ALL_RANKS, NULL).in_turn < 0.01);
    simulation_destroy(&simulation);
}

UNIT_TEST(waiting_for_a_rank_that_is_in_a_transfer_has_no_cause)
{
    for (int ranks = 2; ranks <= 8; ranks *= 2) {
        struct simulation simulation = simulation_start(ranks, 7, ROWS);
        for (int round = 0; round < 2000; round++) {
            for (int rank = 0; rank < ranks; rank++) {
                simulate_work(&simulation, rank, "solve", 100);
                simulate_message(&simulation, rank, (rank + 1) % ranks, true, about(MILLISECOND));
            }
        }
        double wait = estimate(&simulation);
        assert_true(wait > 1);
        assert_true(blamed(&simulation, ALL_RANKS, NULL).all < wait / 100);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(scribbled_accounts_never_give_more_than_the_waiting)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct simulation simulation = pipeline(6, 100, 50 * MICROSECOND);
        for (int rank = 0; rank < simulation.count; rank++)
            FOR_EACH_ROW (struct sampled_exchange, row,
                          sampled_exchanges_table(&simulation.ranks[rank].profile))
                for (uint64_t i = 0; i < seed; i++)
                    ((uint8_t *)row->account)[random_below(sizeof row->account)] =
                        (uint8_t)random_below(i % 2 ? 256 : 4);
        estimate(&simulation);
        simulation_destroy(&simulation);
    }
}

/* The late rank has 60 ms in each of two functions, and the waiter has as much in the first. */
static void add_samples(struct profile *rank, bool is_late)
{
    static const char *const functions[] = {"diffuse", "react"};
    struct table *activities = activities_table(rank);
    int64_t first = (int64_t)activities->count + 1;
    for (int i = 0; i < 2; i++)
        table_append(activities,
                     &(struct activity_row){first + i, 0, 0, SPLIT_PROGRAM, functions[i]});
    FOR_EACH_ROW (struct sampled_exchange, row, sampled_exchanges_table(rank)) {
        struct journal_account account;
        memcpy(&account, row->account, sizeof account);
        for (int i = 0; i <= is_late; i++) {
            account.activities[1 + i] = (uint8_t)(first + i);
            account.times[1 + i] = (uint16_t)account_pack(60 * MILLISECOND, SHORT_DIGITS);
        }
        memcpy(row->account, &account, sizeof account);
    }
}

UNIT_TEST(a_function_is_named_only_if_the_samples_leave_no_doubt)
{
    for (int64_t hz = 1; hz <= 100; hz *= 100) {
        struct simulation simulation = simulation_start(2, 8, ROWS);
        for (int step = 0; step < 10; step++) {
            simulate_work(&simulation, 0, "solve", 60 * MILLISECOND);
            simulate_work(&simulation, 1, "solve", 120 * MILLISECOND);
            simulate_allreduce(&simulation, TRANSFER_NS);
        }
        for (int rank = 0; rank < 2; rank++)
            add_samples(&simulation.ranks[rank].profile, rank);
        simulation_end(&simulation);
        for (int rank = 0; rank < 2; rank++)
            ((struct rank_row *)simulation.ranks[rank].profile.ranks.rows)->sample_hz = hz;
        simulation_estimate(&simulation, 2);
        double named = 0;
        FOR_EACH_ROW (const struct found_cause, cause, &simulation.ranks[1].found.causes) {
            assert_true(!*cause->function || strcmp(cause->function, "react") == 0);
            named += *cause->function ? (double)cause->caused_ns / 1e9 : 0;
        }
        assert_within(1, blamed(&simulation, 1, "solve").all, 0.6);
        assert_near(named, hz == 100 ? 0.6 : 0, 0.01);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(waiting_for_a_child_that_works_is_what_the_split_says)
{
    for (int child_works = 0; child_works < 2; child_works++) {
        struct simulation simulation = simulation_start(2, 9, ROWS);
        struct simulated_rank *late = &simulation.ranks[1];
        for (int step = 0; step < 10; step++) {
            simulated_stay(late, KIND_REGION, "script", SPLIT_BLOCKED, 100 * MILLISECOND);
            simulate_allreduce(&simulation, TRANSFER_NS);
        }
        simulation_end(&simulation);
        struct time_split split = {
            {[SPLIT_HELPERS] = 0.9, [SPLIT_BLOCKED] = child_works ? 0.1 : 1}};
        activities_follow_split(&late->profile, &split);
        simulation_estimate(&simulation, 1);
        const struct found_cause *cause = late->found.causes.rows;
        assert_int_equal(cause->doing, child_works ? SPLIT_HELPERS : SPLIT_BLOCKED);
        assert_within(1, (double)cause->caused_ns, 1e9);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_region_that_took_as_long_is_not_blamed_for_its_parts)
{
    const struct spell late[] = {{1, SPLIT_PROGRAM, 500},
                                 {1, SPLIT_KERNEL, 500},
                                 {2, SPLIT_PROGRAM, 100},
                                 {2, SPLIT_FILE_IO, 300}},
                       waiter[] = {{1, SPLIT_PROGRAM, 1000}, {2, SPLIT_PROGRAM, 100}};
    int64_t shares[4];
    assert_int_equal(delay_divide(800, &(struct conduct){late, 4, 1500},
                                  &(struct conduct){waiter, 2, 1100}, shares),
                     200);
    assert_memory_equal(shares, ((int64_t[]){0, 0, 0, 600}), sizeof shares);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moving_imbalance_is_in_the_region_that_took_longer),
        cmocka_unit_test(ranks_that_are_late_because_they_waited_are_no_cause),
        cmocka_unit_test(a_chain_of_thousands_is_followed_to_its_start),
        cmocka_unit_test(stalls_that_spread_through_halos_stay_apart),
        cmocka_unit_test(any_number_of_processes_finds_the_same_causes),
        cmocka_unit_test(a_missing_rank_hides_its_causes_and_passes_them_to_nobody),
        cmocka_unit_test(each_rank_of_a_token_ring_has_its_turn),
        cmocka_unit_test(ranks_that_write_one_after_another_have_their_turns),
        cmocka_unit_test(two_ranks_that_are_late_in_different_phases_are_both_causes),
        cmocka_unit_test(waiting_for_a_rank_that_is_in_a_transfer_has_no_cause),
        cmocka_unit_test(scribbled_accounts_never_give_more_than_the_waiting),
        cmocka_unit_test(a_function_is_named_only_if_the_samples_leave_no_doubt),
        cmocka_unit_test(waiting_for_a_child_that_works_is_what_the_split_says),
        cmocka_unit_test(a_region_that_took_as_long_is_not_blamed_for_its_parts),
        cmocka_unit_test(a_delay_that_a_longer_wait_has_swallowed_is_not_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
