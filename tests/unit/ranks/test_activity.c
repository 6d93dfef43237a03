/* A thread's accounts of its past, on a clock of the test's own. */
#include "annotations/prune.h"
#include "core/history.h"
#include "core/tree/tree.h"
#include "journal/environment.h"
#include "mpi/waits/activity.h"
#include "unit.h"

#include <stdio.h>

static const char *spool;
static struct thread *thread;
static uint32_t chemistry, solve, call;
static int64_t now, micro; /* in ticks */

static void spend(uint32_t node, int64_t micros)
{
    stretch_ends(thread, node, NULL, now += micros * micro);
}

static struct journal_account account_since(int64_t since)
{
    struct journal_account account;
    activity_account(thread, since, 0, now, &account);
    return account;
}

static double micros_of(uint32_t packed, unsigned digits)
{
    return (double)looks_ticks(account_unpack(packed, digits)) / (double)micro;
}

static double micros_in(const struct journal_account *account, uint32_t node, enum doing doing)
{
    struct journal_header *header = process.journal.header;
    FOR_EACH_RECORD (record, header) {
        const struct journal_activities *known = (const void *)record;
        for (size_t i = 0; record->type == RECORD_ACTIVITIES && i < ACCOUNT_ITEMS; i++) {
            uint32_t slot = item_number(account->activities[i]) - known->first_number;
            if (slot < ACTIVITIES_IN_RECORD && known->activities[slot].word == node + doing)
                return micros_of(account->times[i], SHORT_DIGITS);
        }
    }
    return 0;
}

UNIT_TEST(steps_far_shorter_than_a_look_are_known_exactly)
{
    for (int step = 0; step < 2000; step++) {
        int64_t since = now, waited = 5 + (int64_t)random_below(20);
        int64_t uneven = 10 + (int64_t)random_below(20);
        spend(call, waited);
        spend(chemistry, uneven);
        spend(solve, 20);
        struct journal_account account = account_since(since);
        assert_true(account.is_known);
        assert_near(micros_in(&account, chemistry, DOING_PROGRAM), uneven, 0.1);
        assert_near(micros_in(&account, solve, DOING_PROGRAM), 20, 0.1);
        assert_near(micros_of(account.work, LONG_DIGITS), uneven + 20, 0.01);
        assert_int_equal(account.in_calls, 0);
        assert_near(micros_of(account.call, SHORT_DIGITS), waited, 0.1);
    }
}

UNIT_TEST(the_run_is_the_work_since_the_last_long_call)
{
    spend(solve, 50);
    int64_t since = now;
    spend(solve, 300);
    spend(call, 900);
    spend(chemistry, 200);
    spend(call, 1);
    spend(chemistry, 200);
    struct journal_account account = account_since(since - 1);
    assert_near(micros_of(account.run, SHORT_DIGITS), 400, 1);
    assert_near(micros_of(account.call, SHORT_DIGITS), 900, 1);
    assert_near(micros_of(account.in_calls, LONG_DIGITS), 901, 0.1);
}

UNIT_TEST(an_item_tells_its_recent_part)
{
    int64_t since = now;
    spend(solve, 200);
    int64_t recent = now;
    spend(call, 900);
    spend(chemistry, 500);
    spend(solve, 100);
    struct journal_account account;
    activity_account(thread, since, recent, now, &account);
    assert_near(micros_of(account.times[1], SHORT_DIGITS), 300, 1);
    assert_int_equal(item_recent_parts(account.activities[0]), RECENT_WHOLE);
    assert_int_equal(item_recent_parts(account.activities[1]), RECENT_WHOLE / 3);
}

UNIT_TEST(a_stall_stands_out_of_a_long_past)
{
    for (int64_t steps = 100; steps <= 100000; steps *= 10) {
        int64_t since = now;
        for (int64_t step = 0; step < steps; step++) {
            spend(solve, 40);
            spend(chemistry, step == steps / 3 ? 10 + steps * 10 : 10);
            spend(call, 10);
        }
        struct journal_account account = account_since(since);
        assert_near(micros_in(&account, chemistry, DOING_PROGRAM), steps * 20, steps * 1.0);
        assert_near(micros_in(&account, solve, DOING_PROGRAM), steps * 40, steps * 1.0);
    }
}

UNIT_TEST(very_many_stretches_are_noted_only_in_part_and_never_made_up)
{
    int known = 0, steps = 50000;
    int64_t first = now;
    for (int step = 0; step < steps; step++) {
        int64_t since = now;
        spend(call, 1);
        spend(chemistry, 1);
        spend(solve, 2);
        struct journal_account account = account_since(since);
        known += account.is_known;
        if (account.is_known)
            assert_near(micros_in(&account, solve, DOING_PROGRAM), 2, 0.01);
    }
    assert_in_range(known, steps / 5, steps / 2);
    struct journal_account account = account_since(first);
    assert_near(micros_in(&account, solve, DOING_PROGRAM), steps * 2, steps * 0.3);
}

UNIT_TEST(what_the_time_split_finds_is_taken_out_of_running_time)
{
    spend(call, 2000);
    int64_t since = now, ns = looks_ns(100 * micro) / 100;
    spend(chemistry, 50000);
    history_explain(thread, &(struct explanation){.length = 50000 * ns,
                                                  .ready = 10000 * ns,
                                                  .blocked = 5000 * ns,
                                                  .helped = 15000 * ns,
                                                  .ticks = 20000 * ns,
                                                  .kernel_ticks = 8000 * ns});
    struct journal_account account = account_since(since);
    assert_near(micros_in(&account, chemistry, DOING_CPU_WAIT), 10000, 100);
    assert_near(micros_in(&account, chemistry, DOING_BLOCKED), 5000, 100);
    assert_near(micros_in(&account, chemistry, DOING_HELPERS), 15000, 100);
    assert_near(micros_in(&account, chemistry, DOING_KERNEL), 8000, 100);
    assert_near(micros_in(&account, chemistry, DOING_PROGRAM), 12000, 100);
}

UNIT_TEST(too_many_regions_lose_their_names_and_no_time)
{
    spend(call, 2000);
    int64_t since = now;
    for (int i = 0; i < 3000; i++) {
        char name[32];
        snprintf(name, sizeof name, "region %d", i % 1000);
        spend(tree_find(thread, name, NODE_REGION), 100);
    }
    spend(solve, 9000);
    struct journal_account account = account_since(since);
    assert_near(micros_of(account.work, LONG_DIGITS), 309000, 9000);
    assert_near(micros_in(&account, solve, DOING_PROGRAM), 9000, 20);
}

UNIT_TEST(the_thousandth_region_is_named_as_the_first_is)
{
    for (int i = 0; i < 1000; i++) {
        char name[32];
        snprintf(name, sizeof name, "region %d", i);
        uint32_t region = tree_find(thread, name, NODE_REGION);
        int64_t since = now;
        spend(region, 100);
        struct journal_account account = account_since(since);
        assert_near(micros_in(&account, region, DOING_PROGRAM), 100, 1);
    }
}

UNIT_TEST(packed_times_keep_their_digits)
{
    for (int i = 0; i < 10000; i++) {
        int64_t ns = (int64_t)random_below(UINT64_C(1) << random_below(MOST_ACCOUNT_BITS));
        uint16_t packed = (uint16_t)account_pack(ns, SHORT_DIGITS);
        assert_near(account_unpack(packed, SHORT_DIGITS), ns, ns / 500.0);
        assert_near(account_unpack(account_pack(ns, LONG_DIGITS), LONG_DIGITS), ns, ns / 3e7);
    }
}

static int start(void **state __attribute__((unused)))
{
    setenv(ENV_SPOOL, spool = scratch_folder(), 1);
    setenv(ENV_FEATURES, "2", 1);
    unsetenv(ENV_NODE_SPOOL);
    process_start();
    thread = thread_self();
    chemistry = tree_find(thread, "chemistry", NODE_REGION);
    solve = tree_find(thread, "solve", NODE_REGION);
    call = tree_find(thread, "MPI_Recv", NODE_MPI);
    process.features = 0; /* or sources would read the real clocks at each look */
    now = thread->looks.stretch_began;
    micro = thread->looks.period / 1000;
    activity_start(thread);
    return 0;
}

static int remove_spool(void **state __attribute__((unused)))
{
    folder_remove(spool);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_far_shorter_than_a_look_are_known_exactly),
        cmocka_unit_test(the_run_is_the_work_since_the_last_long_call),
        cmocka_unit_test(an_item_tells_its_recent_part),
        cmocka_unit_test(a_stall_stands_out_of_a_long_past),
        cmocka_unit_test(very_many_stretches_are_noted_only_in_part_and_never_made_up),
        cmocka_unit_test(what_the_time_split_finds_is_taken_out_of_running_time),
        cmocka_unit_test(too_many_regions_lose_their_names_and_no_time),
        cmocka_unit_test(the_thousandth_region_is_named_as_the_first_is),
        cmocka_unit_test(packed_times_keep_their_digits),
    };
    return cmocka_run_group_tests(tests, start, remove_spool);
}
