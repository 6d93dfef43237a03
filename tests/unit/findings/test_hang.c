/* Who waits for whom, and how `jobprof top` groups ranks. */
#include "journal/layout.h"
#include "top/print.h"
#include "unit.h"
#include "util/text.h"

enum {
    MOST = 40,
    WORLD = 1,
};

static struct waiter waiters[MOST];
static struct table communicators = {&communicator_schema};
static struct hang hang;
static size_t count;

static struct waiter in_call(int64_t rank, const char *call, int64_t peer, int64_t tag)
{
    return (struct waiter){
        rank, RANK_RUNNING, "", call, call, 9000, peer, tag, *call ? WORLD : NOT_KNOWN};
}

/* All are computing, after 40 collectives. */
static void begin(size_t ranks)
{
    table_clear(&communicators);
    for (count = 0; count < ranks; count++) {
        waiters[count] = in_call((int64_t)count, "", JOURNAL_NONE, JOURNAL_NONE);
        table_append(&communicators,
                     &(struct communicator_row){(int64_t)count, WORLD, "MPI_COMM_WORLD",
                                                (int64_t)ranks, .collectives = 40});
    }
}

static void enter_collective(size_t rank)
{
    waiters[rank] = in_call((int64_t)rank, "MPI_Barrier", JOURNAL_NONE, JOURNAL_NONE);
    ((struct communicator_row *)table_row(&communicators, rank))->collectives++;
}

static void receive(size_t rank, int64_t from)
{
    waiters[rank] = in_call((int64_t)rank, "MPI_Recv", from, 1);
}

static enum hang_kind find(void)
{
    struct table copy = {&communicator_schema};
    table_copy(&copy, &communicators);
    hang_destroy(&hang);
    hang_find(waiters, count, (int64_t)count, &copy, &hang);
    table_clear(&copy);
    return hang.kind;
}

static size_t other_than(size_t rank)
{
    return (rank + 1 + random_below(count - 1)) % count;
}

/* The model: free ranks free those that wait for them, until nothing changes. */
static bool all_can_go_on(void)
{
    bool is_free[MOST] = {false}, are_all = true;
    for (size_t round = 0; round <= count; round++) {
        are_all = true;
        for (size_t i = 0; i < count; i++)
            are_all &= is_free[i] = !*waiters[i].call || is_free[waiters[i].peer];
    }
    return are_all;
}

UNIT_TEST(receives_are_a_deadlock_exactly_where_they_form_a_cycle)
{
    for (int round = 0; round < 3000; round++) {
        begin(2 + random_below(MOST - 2));
        size_t waiting = 0;
        for (size_t i = 0; i < count; i++) {
            if (random_below(4)) {
                receive(i, (int64_t)other_than(i));
                waiting++;
            }
        }
        assert_int_equal(find(), !waiting          ? HANG_NONE
                                 : all_can_go_on() ? HANG_SLOW_RANK
                                                   : HANG_DEADLOCK);
        for (size_t i = 0; hang.kind == HANG_DEADLOCK && i < hang.awaited.count; i++) {
            int64_t first = hang.awaited.ranks[i], at = first;
            for (size_t step = 0; step < hang.awaited.count; step++)
                at = waiters[at].peer;
            assert_int_equal(at, first);
        }
    }
}

UNIT_TEST(ranks_that_compute_before_a_collective_are_only_slow)
{
    for (int round = 0; round < 1000; round++) {
        begin(2 + random_below(MOST - 2));
        size_t slow = 1;
        enter_collective(count - 1);
        for (size_t i = 1; i + 1 < count; i++)
            random_below(3) ? enter_collective(i) : (void)slow++;
        assert_int_equal(find(), HANG_SLOW_RANK);
        assert_int_equal(hang.awaited.count, slow);
        for (size_t i = 0; i < slow; i++)
            assert_string_equal(waiters[hang.awaited.ranks[i]].call, "");
    }
}

UNIT_TEST(a_rank_that_waits_for_a_slow_one_has_skipped_nothing)
{
    begin(4);
    enter_collective(0);
    enter_collective(1);
    receive(2, 3);
    assert_int_equal(find(), HANG_SLOW_RANK);
    assert_int_equal(hang.awaited.ranks[0], 3);
    enter_collective(3);
    assert_int_equal(find(), HANG_SKIPPED_COLLECTIVE);
    assert_int_equal(hang.awaited.ranks[0], 2);
}

UNIT_TEST(what_could_still_end_by_itself_is_not_stuck)
{
    begin(2);
    receive(0, 1);
    receive(1, 0);
    assert_int_equal(find(), HANG_DEADLOCK);
    waiters[1].has_other_threads = true;
    assert_true(find() <= HANG_SLOW_RANK);
    receive(1, 0);
    waiters[1].inside_ms = 100;
    assert_true(find() <= HANG_SLOW_RANK);
    waiters[1] = in_call(1, "MPI_Send", 0, 1); /* a long message */
    assert_int_equal(find(), HANG_NONE);
    begin(3); /* a long collective */
    for (size_t i = 0; i < count; i++)
        enter_collective(i);
    assert_int_equal(find(), HANG_NONE);
    begin(3);
    receive(0, JOURNAL_ANY);
    receive(1, 0);
    assert_int_equal(find(), HANG_SLOW_RANK);
}

UNIT_TEST(an_exchange_may_be_a_long_message_for_a_minute)
{
    static const char *const calls[] = {"MPI_Sendrecv", "MPI_Waitall", "MPI_Send", "MPI_Recv"};
    for (size_t call = 0; call < LENGTH_OF(calls); call++) {
        begin(2);
        for (int rank = 0; rank < 2; rank++) {
            waiters[rank] = in_call(rank, calls[call], !rank, 1);
            waiters[rank].may_have_requests = true;
        }
        assert_int_equal(find(), HANG_POSSIBLE_DEADLOCK);
        assert_false(hang_is_stuck(&hang));
        waiters[0].inside_ms = waiters[1].inside_ms = 61000;
        assert_int_equal(find(), HANG_DEADLOCK);
    }
}

UNIT_TEST(a_wait_for_any_rank_is_stuck_only_if_all_are)
{
    begin(1);
    receive(0, JOURNAL_ANY);
    assert_int_equal(find(), HANG_NONE);
    begin(3);
    receive(0, JOURNAL_ANY);
    receive(1, 0);
    waiters[2] = in_call(2, "MPI_File_write", JOURNAL_NONE, JOURNAL_NONE);
    waiters[2].communicator = NOT_KNOWN;
    assert_int_equal(find(), HANG_NONE);
    receive(2, 0);
    assert_int_equal(find(), HANG_DEADLOCK);
    table_append(&communicators, &(struct communicator_row){0, WORLD + 1, "MPI_Comm_dup", 3});
    assert_int_equal(find(), HANG_DEADLOCK);
    /* A spawned process knows its parents by the second. */
    static const char *const to_other_worlds[] = {"MPI_Comm_spawn", "unknown origin"};
    for (size_t i = 0; i < LENGTH_OF(to_other_worlds); i++) {
        begin(2);
        receive(0, JOURNAL_ANY);
        receive(1, 0);
        table_append(&communicators,
                     &(struct communicator_row){0, WORLD + 1, to_other_worlds[i], 3});
        assert_int_equal(find(), HANG_NONE);
    }
}

UNIT_TEST(only_another_collective_is_a_mismatch)
{
    static const char *const calls[] = {"MPI_Gather", "MPI_Gather_c", "MPI_Wait",
                                        "MPI_Test",   "MPI_Startall", "MPI_Gatherv"};
    for (size_t i = 0; i < LENGTH_OF(calls); i++) {
        begin(3);
        for (size_t rank = 0; rank < count; rank++)
            enter_collective(rank);
        waiters[0].call = calls[0];
        waiters[1].call = calls[1];
        waiters[2].call = calls[i];
        assert_int_equal(find(), i + 1 < LENGTH_OF(calls) ? HANG_NONE : HANG_MISMATCHED_COLLECTIVE);
    }
    assert_non_null(strstr(hang.text, "is MPI_Gatherv on rank 2, but MPI_Gather on ranks 0-1."));
}

UNIT_TEST(a_one_sided_call_waits_for_nobody_who_can_be_named)
{
    static const char *const calls[] = {"MPI_Win_lock", "MPI_Rget_c", "MPI_Fetch_and_op"};
    for (size_t i = 0; i < LENGTH_OF(calls); i++) {
        begin(2);
        enter_collective(0);
        waiters[0] = in_call(0, calls[i], 1, JOURNAL_NONE);
        assert_int_equal(find(), HANG_NONE);
    }
    waiters[0].call = "MPI_Reduce_scatter_block";
    assert_int_equal(find(), HANG_SLOW_RANK);
}

UNIT_TEST(only_some_calls_leave_a_message_on_its_way)
{
    static const struct {
        const char *call;
        bool does;
    } cases[] = {{"MPI_Isend_c", true}, {"MPI_Imrecv", true},     {"MPI_Bsend", true},
                 {"MPI_Start", true},   {"MPI_Sendrecv", true},   {"MPI_Ssend", false},
                 {"MPI_Iprobe", false}, {"MPI_Send_init", false}, {"MPI_Ibcast", false}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct tree_row row = {{NOT_KNOWN, KIND_MPI, cases[i].call}};
        assert_int_equal(tree_has_requests(&(struct table){&tree_schema, &row, 1}), cases[i].does);
    }
}

UNIT_TEST(a_wait_for_a_rank_that_has_ended)
{
    begin(2);
    receive(0, 1);
    waiters[1].presence = RANK_ENDED;
    waiters[1].ended = "killed by SIGKILL";
    assert_int_equal(find(), HANG_ENDED_RANK);
    assert_non_null(strstr(hang.text, "It has ended: killed by SIGKILL."));
}

UNIT_TEST(ten_thousand_ranks_fit_a_screen_with_the_odd_ones_first)
{
    struct glance glance;
    glance_init(&glance);
    table_append(&glance.steps, &(struct glanced_step){"a", "7.0", "app", 10000});
    for (int64_t rank = 0; rank < 10000; rank++) {
        char path[32];
        snprintf(path, sizeof path, "part %d", (int)random_below(500));
        struct glanced_rank row = {"a",       in_call(rank, "", JOURNAL_NONE, JOURNAL_NONE),
                                   "node",    path,
                                   60000,     (1000 + (int64_t)random_below(100)) << 20,
                                   4000,      800 + (int64_t)random_below(400),
                                   NOT_KNOWN, 4000};
        row.waiter.place = path;
        if (rank == 4242)
            row.resident_bytes *= 30;
        if (rank % 25 == 0) /* many small groups, each in a place of its own */
            row.waiter = in_call(rank, "MPI_Put", JOURNAL_NONE, JOURNAL_NONE);
        table_append(&glance.ranks, &row);
        struct glanced_split split = {"a", rank, .so_far_ms = {[SPLIT_PROGRAM] = 60000}};
        split.recent_ms[rank == 77 ? SPLIT_BLOCKED : SPLIT_PROGRAM] = 2000;
        table_append(&glance.splits, &split);
    }
    struct live_steps steps;
    live_steps_create(&glance, &steps);
    struct buffer screen;
    top_print_text(buffer_open(&screen), &(struct top_screen){"job 7", &steps, 0, 24, 80});
    char *text = buffer_close(&screen), *rest = text;
    size_t lines = 0;
    for (char *line; (line = strsep(&rest, "\n")) && rest; lines++) {
        assert_true(strlen(line) <= 80);
        assert_int_equal(text_starts_with(line, "  4242 "), lines == 2);
        assert_int_equal(text_starts_with(line, "  77 "), lines == 4);
        assert_int_equal(!strcmp(line, "      lately 100% blocked or asleep; so far 100% compute"),
                         lines == 5);
        assert_int_equal(text_starts_with(line, "  9,598 ranks"), lines == 17);
    }
    assert_int_equal(lines, 19);
    free(text);
    live_steps_destroy(&steps);
    glance_destroy(&glance);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(receives_are_a_deadlock_exactly_where_they_form_a_cycle),
        cmocka_unit_test(ranks_that_compute_before_a_collective_are_only_slow),
        cmocka_unit_test(a_rank_that_waits_for_a_slow_one_has_skipped_nothing),
        cmocka_unit_test(what_could_still_end_by_itself_is_not_stuck),
        cmocka_unit_test(an_exchange_may_be_a_long_message_for_a_minute),
        cmocka_unit_test(a_wait_for_any_rank_is_stuck_only_if_all_are),
        cmocka_unit_test(only_another_collective_is_a_mismatch),
        cmocka_unit_test(a_one_sided_call_waits_for_nobody_who_can_be_named),
        cmocka_unit_test(only_some_calls_leave_a_message_on_its_way),
        cmocka_unit_test(a_wait_for_a_rank_that_has_ended),
        cmocka_unit_test(ten_thousand_ranks_fit_a_screen_with_the_odd_ones_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
