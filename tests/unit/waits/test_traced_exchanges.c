/* A trace's exchanges: their file, their numbers, and sealing them from a scribbled spool. */
#include "core/tree/tree.h"
#include "journal/others.h"
#include "made_entries.h"
#include "seal/trace/numbers.h"
#include "seal/trace/trace.h"
#include "sealed.h"
#include "store/trace/coding.h"
#include "store/trace/exchanges.h"
#include "unit.h"

#include <unistd.h>

enum {
    MOST_EXCHANGES = 20000,
    ROUNDS = 60,
};

static const char *folder;
static char path[64];
static struct exchange written[MOST_EXCHANGES], found[MOST_EXCHANGES];

static int start_recording(void **state)
{
    (void)state;
    folder = scratch_folder();
    snprintf(path, sizeof path, "%s/rank-0.h5", folder);
    unsetenv(ENV_NODE_SPOOL);
    setenv(ENV_SPOOL, folder, 1);
    setenv(ENV_FEATURES, "19", 1);
    process_start();
    if (!thread_self() || !trace_is_on())
        return -1;
    uint32_t node = tree_find(thread_self(), "MPI_Test", NODE_MPI);
    tree_enter(thread_self(), node);
    tree_leave(thread_self());
    make_entries(node, ROUNDS);
    return 0;
}

static int remove_folder(void **state)
{
    (void)state;
    folder_remove(folder);
    return 0;
}

/* Mostly small, so that shapes repeat. */
static int64_t random_figure(int64_t most)
{
    return (int64_t)random_below(random_below(8) ? 2 : (uint64_t)most) - 1;
}

static struct exchange_call random_call(int64_t begin_ns)
{
    return (struct exchange_call){begin_ns, begin_ns + 1 + random_figure(INT64_C(1) << 50),
                                  (int32_t)random_figure(INT32_MAX), (int32_t)random_figure(9),
                                  (int32_t)random_figure(INT32_MAX)};
}

static struct exchange random_exchange(int64_t begin_ns)
{
    struct exchange_call completed = random_call(begin_ns);
    return (struct exchange){(uint8_t)random_below(EXCHANGE_KINDS),
                             (uint8_t)random_figure(256),
                             (uint16_t)random_figure(1 << 16),
                             0,
                             (int32_t)random_figure(INT32_MAX),
                             (int32_t)random_figure(INT32_MAX),
                             random_figure(INT64_MAX),
                             random_figure(INT64_MAX),
                             random_figure(INT64_MAX),
                             random_below(2) ? completed : random_call(begin_ns / 2),
                             completed,
                             begin_ns - 1 - random_figure(1000),
                             1 + random_figure(1000),
                             begin_ns - 1 - random_figure(1000)};
}

static void assert_same_call(struct exchange_call a, struct exchange_call b)
{
    assert_true(a.begin_ns == b.begin_ns && a.end_ns == b.end_ns && a.node == b.node &&
                a.site == b.site && a.tid == b.tid);
}

static void assert_same(const struct exchange *a, const struct exchange *b)
{
    assert_memory_equal(a, b, offsetof(struct exchange, posted));
    assert_same_call(a->posted, b->posted);
    assert_same_call(a->completed, b->completed);
    assert_true(a->spun_from_ns == b->spun_from_ns && a->polled_ns == b->polled_ns &&
                a->polled_from_ns == b->polled_from_ns);
}

static struct exchange_reader *commit_and_open(struct store_writer *writer)
{
    struct error error;
    assert_int_equal(store_commit(writer, &error), 0);
    struct exchange_reader *reader = exchanges_open(path, 0, &error);
    assert_non_null(reader);
    return reader;
}

static struct exchange_reader *write_and_open(size_t count)
{
    struct store_writer *writer = store_create(path, FILE_RANK);
    struct exchange_store *store = exchange_store_create(writer, 0);
    struct exchange_tables tables;
    exchange_tables_init(&tables);
    table_append(&tables.communicators, &(struct traced_communicator){7, "MPI_Comm_dup", 2, 1});
    for (size_t i = 0; i < count; i++)
        exchange_store_add(store, &written[i]);
    exchange_store_finish(store, &tables);
    exchange_tables_clear(&tables);
    return commit_and_open(writer);
}

UNIT_TEST(reads_back_what_was_written_in_blocks_of_any_size)
{
    int64_t now_ns = INT64_C(1800000000000000000);
    for (size_t i = 0; i < MOST_EXCHANGES; i++)
        written[i] = random_exchange(now_ns += 1 + random_figure(INT64_C(1) << 40));
    struct exchange_reader *reader = write_and_open(MOST_EXCHANGES);
    struct error error;
    for (int pass = 0; pass < 2; pass++) {
        int64_t count = 0;
        for (int64_t some;
             (some = exchanges_read(reader, found + count, 1 + random_below(999), &error));) {
            assert_true(some > 0);
            count += some;
        }
        assert_int_equal(count, MOST_EXCHANGES);
        for (size_t i = 0; i < MOST_EXCHANGES; i++)
            assert_same(&found[i], &written[i]);
        exchanges_rewind(reader);
    }
    exchanges_close(reader);
}

UNIT_TEST(refuses_exchanges_that_break_its_promises)
{
    for (int fault = 0; fault < 5; fault++) {
        written[0] = written[1] = random_exchange(5000);
        written[1].communicator += fault == 0;
        written[1].kind += fault == 1 ? EXCHANGE_KINDS : 0;
        written[1].completed.begin_ns -= fault == 2;
        written[1].posted.end_ns = fault == 3 ? INT64_MAX : written[1].posted.end_ns;
        written[1].peer = fault == 4 ? -2 : 0;
        struct exchange_reader *reader = write_and_open(2);
        struct error error;
        assert_int_equal(exchanges_read(reader, found, 1, &error), 1);
        assert_int_equal(exchanges_read(reader, found, 1, &error), -1);
        exchanges_close(reader);
    }
}

UNIT_TEST(any_bytes_decode_within_their_bound)
{
    static struct exchange_coder coder;
    uint8_t bytes[MOST_CODED_BYTES];
    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = round % 2 ? 0xff : (uint8_t)random_below(256);
        assert_true(exchange_decode(&coder, bytes, found) <= bytes + sizeof bytes);
    }
}

struct numbered {
    struct message_entry entry;
    int64_t number;
};

#define RECEIVE(from, its_tag, ...)                                           \
    {                                                                         \
        .kind = TRACED_RECEIVE, .peer = (from), .tag = (its_tag), __VA_ARGS__ \
    }

UNIT_TEST(gives_no_number_that_might_be_wrong)
{
    static const struct numbered rows[] = {
        {RECEIVE(1, 5, .state = ENTRY_ENDED), 0},
        {{.kind = TRACED_SEND, .peer = 1, .tag = 5}, 0},
        {RECEIVE(1, 5, .communicator = 1), 0},
        {RECEIVE(1, 5, .flags = TRACED_CANCELLED), NOT_KNOWN},
        {RECEIVE(1, 5, .state = ENTRY_REFUSED), NOT_KNOWN},
        {RECEIVE(1, 5, .state = ENTRY_ENDED), 1},
        /* A wildcard whose message never became known spoils only what it could have taken. */
        {RECEIVE(JOURNAL_ANY, 5, .flags = TRACED_WILDCARD), NOT_KNOWN},
        {RECEIVE(1, 5, .state = ENTRY_ENDED), NOT_KNOWN},
        {RECEIVE(2, 5, .state = ENTRY_ENDED), NOT_KNOWN},
        {RECEIVE(1, 6, .state = ENTRY_ENDED), 0},
        {RECEIVE(1, 5, .communicator = 1), 1},
        {{.kind = TRACED_SEND, .peer = 1, .tag = 5}, 1},
        /* So does a cancel of which nobody asked the outcome. */
        {RECEIVE(1, 6, .state = ENTRY_IN_DOUBT), NOT_KNOWN},
        {RECEIVE(1, 6, .state = ENTRY_ENDED), NOT_KNOWN},
        {RECEIVE(2, 6, .state = ENTRY_ENDED), 0},
        {RECEIVE(JOURNAL_OUTSIDE, 6, .state = ENTRY_ENDED), NOT_KNOWN},
        /* This one is posted after another thread's buffer has filled. */
        {RECEIVE(2, 6, .state = ENTRY_ENDED), NOT_KNOWN},
    };
    struct spooled_call calls[LENGTH_OF(rows)];
    struct spooled_exchange exchanges[LENGTH_OF(rows)];
    struct pair order[LENGTH_OF(rows)];
    for (uint32_t i = 0; i < LENGTH_OF(rows); i++) {
        calls[i] = (struct spooled_call){{i, i}};
        exchanges[i] = (struct spooled_exchange){rows[i].entry, .posted_by = i};
        order[i] = (struct pair){i, i};
    }
    struct spooled_exchanges all = {.calls = {NULL, calls, LENGTH_OF(rows)},
                                    .exchanges = {NULL, exchanges, LENGTH_OF(rows)}};
    all.tables.extent.full_unix_ns = LENGTH_OF(rows) - 2;
    exchanges_number(&all, order);
    for (size_t i = 0; i < LENGTH_OF(rows); i++)
        assert_int_equal(exchanges[i].number, rows[i].number);
}

/* Seals this process's exchanges into `found`, and checks that their reader accepts them all. */
static struct exchange_extent seal_own(int64_t deadline_ns)
{
    struct profile profile;
    struct journal_copy journal;
    struct trace_clock clock;
    struct event_array held = {0};
    trace_clock_init(&clock);
    struct sealed_rank rank = begin_rank(&profile, 1);
    char own[JOURNAL_PATH_MAX];
    journal_path(own, folder, "", (uint64_t)getpid(), 0);
    assert_true(journal_read(folder, basename(own), &journal));
    struct sealed_process sealed = {&rank, &journal, .end_ns = clock_ns(CLOCK_MONOTONIC)};
    sealed_process_add_tables(&sealed);
    struct rank_trace trace = {folder, &clock, deadline_ns, store_create(path, FILE_RANK),
                               0,      &held};
    rank_trace_add_process(&trace, &sealed);
    sealed_process_destroy(&sealed);
    rank_finish_tables(&rank);
    rank_trace_finish(&trace, &profile);

    struct exchange_reader *reader = commit_and_open(trace.writer);
    struct exchange_extent extent = exchanges_tables(reader)->extent;
    assert_int_equal(exchanges_read(reader, found, MOST_EXCHANGES, &(struct error){{0}}),
                     extent.count);
    for (const struct exchange *e = found; e < found + extent.count; e++) {
        assert_true(e->posted.begin_ns <= e->completed.begin_ns);
        assert_true(e->posted.node < (int64_t)profile.tree.count);
        assert_true(e->completed.node < (int64_t)profile.tree.count);
    }
    exchanges_close(reader);
    free(held.events);
    journal_copy_destroy(&journal);
    profile_destroy(&profile);
    return extent;
}

UNIT_TEST(seals_in_the_order_of_completion_and_a_deadline_says_what_it_cost)
{
    struct exchange_extent extent = seal_own(INT64_MAX);
    assert_int_equal(extent.count, 2 * ROUNDS);
    assert_int_equal(extent.skipped, 2 * ROUNDS);
    assert_int_equal(extent.full_unix_ns, NOT_KNOWN);
    for (int64_t round = 0; round < ROUNDS; round++) {
        const struct exchange *barrier = &found[2 * round], *receive = barrier + 1;
        assert_true(barrier->class == CALL_BARRIER && barrier->number == round);
        assert_true(receive->bytes == round && receive->number == 3 * round);
    }
    int64_t first_posted_ns = found[1].posted.begin_ns;
    extent = seal_own(0);
    assert_int_equal(extent.count, 0);
    assert_int_equal(exchanges_complete_until(&extent), first_posted_ns);
}

UNIT_TEST(a_scribbled_spool_gives_a_file_that_can_be_read)
{
    enum {
        BLOCKS = 5
    };
    static uint8_t saved[BLOCKS * TRACE_BLOCK_BYTES];
    uint8_t *bytes =
        (uint8_t *)trace_header + (size_t)trace_header->exchange_buffer * TRACE_BLOCK_BYTES;
    memcpy(saved, bytes, sizeof saved);
    for (int round = 0; round < 150; round++) {
        for (int i = 0; i < 1 + round; i++)
            bytes[random_below(sizeof saved)] = (uint8_t)random_below(round % 2 ? 256 : 8);
        seal_own(INT64_MAX);
        memcpy(bytes, saved, sizeof saved);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_back_what_was_written_in_blocks_of_any_size),
        cmocka_unit_test(refuses_exchanges_that_break_its_promises),
        cmocka_unit_test(any_bytes_decode_within_their_bound),
        cmocka_unit_test(gives_no_number_that_might_be_wrong),
        cmocka_unit_test(seals_in_the_order_of_completion_and_a_deadline_says_what_it_cost),
        cmocka_unit_test(a_scribbled_spool_gives_a_file_that_can_be_read),
    };
    return cmocka_run_group_tests(tests, start_recording, remove_folder);
}
