/* Busy time counts overlap once, however the spans are ordered and shared among processes. */
#include "unit.h"

#include "gpu/busy.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    PROCESSES = 3,
    MOMENTS = 200000,
};

static struct busy processes[PROCESSES];
static int64_t totals[PROCESSES][2];
static const char *spool;

static int64_t below(uint64_t limit)
{
    return (int64_t)random_below(limit);
}

static int make_spool(void **state)
{
    (void)state;
    memset(processes, 0, sizeof processes);
    memset(totals, 0, sizeof totals);
    spool = scratch_folder();
    return 0;
}

static int open_history(void)
{
    char path[64];
    snprintf(path, sizeof path, "%s/0000000000000000.busy", spool);
    return open(path, O_RDWR | O_CREAT, 0600);
}

static int remove_spool(void **state)
{
    (void)state;
    folder_remove(spool);
    return 0;
}

static int64_t settled_total(void)
{
    int64_t sum = 0;
    for (int p = 0; p < PROCESSES; p++) {
        assert_true(busy_settle(&processes[p], spool));
        sum += totals[p][0] + totals[p][1];
    }
    return sum;
}

UNIT_TEST(agrees_with_marking_every_moment)
{
    static bool is_busy[MOMENTS];
    int64_t expected = 0;
    for (int i = 0; i < 20000; i++) {
        int64_t begin = below(MOMENTS - 500), p = below(PROCESSES);
        struct span span = {begin, begin + below(i % 100 ? 8 : 500)};
        for (int64_t at = span.begin; at < span.end; at++) {
            expected += !is_busy[at];
            is_busy[at] = true;
        }
        assert_true(busy_add(&processes[p], spool, &totals[p][i / 7000 % 2], span));
        if (below(5000) == 0)
            assert_int_equal(settled_total(), expected);
    }
    assert_int_equal(settled_total(), expected);
}

UNIT_TEST(a_span_older_than_the_history_is_owned_up_to)
{
    const int64_t count = INT64_C(2) * BUSY_MOST_SPANS;
    for (int64_t i = 0; i < count; i++)
        assert_true(busy_add(processes, spool, *totals, (struct span){10 * i, 10 * i + 3}));
    assert_int_equal(settled_total(), 3 * count);
    busy_add(processes, spool, *totals, (struct span){0, 3});
    assert_false(busy_settle(processes, spool));
}

UNIT_TEST(a_stopped_holder_of_the_lock_is_given_up_on)
{
    int fd = open_history();
    assert_int_equal(flock(fd, LOCK_EX), 0);
    busy_add(processes, spool, *totals, (struct span){0, 10});
    busy_add(processes, spool, *totals, (struct span){5, 20});
    assert_false(busy_settle(processes, spool));
    assert_int_equal(**totals, 20);
    close(fd);
    busy_add(processes, spool, *totals, (struct span){30, 40});
    assert_true(busy_settle(processes, spool));
}

UNIT_TEST(a_garbled_history_keeps_the_total_in_bounds)
{
    for (int round = 0; round < 200; round++) {
        int64_t words[64];
        for (size_t i = 0; i < 64; i++)
            words[i] = (int64_t)random_below(round % 2 ? 100 : UINT64_MAX);
        int fd = open_history();
        assert_int_equal(write(fd, words, sizeof words), sizeof words);
        close(fd);
        **totals = 0;
        busy_add(processes, spool, *totals, (struct span){20, 60});
        busy_settle(processes, spool);
        assert_in_range(**totals, 0, 40);
    }
}

#define WITH_SPOOL(test) cmocka_unit_test_setup_teardown(test, make_spool, remove_spool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SPOOL(agrees_with_marking_every_moment),
        WITH_SPOOL(a_span_older_than_the_history_is_owned_up_to),
        WITH_SPOOL(a_stopped_holder_of_the_lock_is_given_up_on),
        WITH_SPOOL(a_garbled_history_keeps_the_total_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
