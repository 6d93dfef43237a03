/* Thinning the walks loses no time, favours no call, and keeps to its budget. */
#include "core/stacks/thinning.h"
#include "unit.h"

#define MS INT64_C(1000000)

enum {
    CALLS = 4
};

struct outcome {
    int64_t spent[CALLS], booked[CALLS], walks, elapsed;
};

/* Ticks are nanoseconds. */
static int start(void **state)
{
    static struct journal_header header;
    (void)state;
    header.start_ticks = 1000 * MS;
    process.journal.header = &header;
    return 0;
}

/* A loop with no jitter at all, in which each of `threads` makes these calls in turn. */
static struct outcome run_loop(const int64_t lengths[CALLS], int64_t price, int rounds, int threads)
{
    static struct thinner thinners[256];
    memset(thinners, 0, sizeof thinners);
    struct outcome outcome = {0};
    struct walk_budget budget = {0};
    int64_t began = process.journal.header->start_ticks, now = began;
    for (int i = 0; i < rounds * CALLS; i++) {
        struct look look = {now, now + lengths[i % CALLS], lengths[i % CALLS]};
        now = look.ended;
        for (int thread = 0; thread < threads; thread++) {
            int64_t weight = thinner_weigh(&thinners[thread], &budget, &look);
            outcome.spent[i % CALLS] += look.weight;
            outcome.booked[i % CALLS] += weight;
            outcome.walks += weight != 0;
            if (weight)
                walk_budget_charge_for(&budget, now - price / 1000, now);
        }
    }
    outcome.elapsed = now - began;
    return outcome;
}

UNIT_TEST(each_call_of_a_steady_loop_gets_its_share)
{
    for (int trial = 0; trial < 20; trial++) {
        int64_t lengths[CALLS], lost = 0, price = (int64_t)(4 + random_below(40)) * MS;
        for (int i = 0; i < CALLS; i++)
            lengths[i] = (int64_t)(1 + random_below(12)) * MS;
        struct outcome outcome = run_loop(lengths, price, 100000, 1);
        for (int i = 0; i < CALLS; i++) {
            assert_near(outcome.booked[i], outcome.spent[i], 0.06 * (double)outcome.spent[i]);
            lost += outcome.spent[i] - outcome.booked[i];
        }
        assert_true(lost >= 0 && lost < 500 * MS);
        assert_true(outcome.walks * price < outcome.elapsed + outcome.elapsed / 4);
    }
}

UNIT_TEST(a_long_call_has_just_its_own_time)
{
    const int64_t lengths[CALLS] = {MS, 2 * MS, 60 * MS, MS};
    struct outcome outcome = run_loop(lengths, 40 * MS, 1000, 1);
    assert_int_equal(outcome.booked[2], outcome.spent[2]);
}

UNIT_TEST(a_brief_process_makes_no_walk)
{
    const int64_t lengths[CALLS] = {MS, MS, MS, MS};
    assert_int_equal(run_loop(lengths, 10 * MS, 5, 1).walks, 0);
}

UNIT_TEST(many_threads_share_one_budget)
{
    const int64_t lengths[CALLS] = {10 * MS, 10 * MS, 10 * MS, 10 * MS}, price = 10 * MS;
    struct outcome outcome = run_loop(lengths, price, 2500, 256);
    assert_true(outcome.walks * price < 2 * outcome.elapsed);
    assert_near(outcome.booked[0], outcome.spent[0], 0.08 * (double)outcome.spent[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_of_a_steady_loop_gets_its_share),
        cmocka_unit_test(a_long_call_has_just_its_own_time),
        cmocka_unit_test(a_brief_process_makes_no_walk),
        cmocka_unit_test(many_threads_share_one_budget),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}
