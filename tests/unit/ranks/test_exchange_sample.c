/* The sample of exchanges, kept by the library's own code in this process and then sealed. */
#include "core/tree/tree.h"
#include "mpi/waits/channels.h"
#include "sealed.h"
#include "sources/waits/sampled/sample.h"
#include "unit.h"

#include <unistd.h>

enum {
    EXCHANGES = 40000,
    STALL_EVERY = 4000,
    STALL_TICKS = 1 << 30,
};

static const char *spool;
static double total_ticks[SAMPLE_CLASSES];

static struct journal_exchange exchange_at(uint32_t number, uint32_t node)
{
    int64_t posted = process.journal.header->start_ticks + number;
    int64_t ticks = number % STALL_EVERY ? 1 + (int64_t)(number * 7919U % 100000) : STALL_TICKS;
    return (struct journal_exchange){.communicator = 5,
                                     .posted = posted,
                                     .weight = ticks,
                                     .entered = posted,
                                     .left = posted + ticks,
                                     .peer = 1,
                                     .number = number,
                                     .place = node,
                                     .in_call = (uint32_t)ticks,
                                     .kind = number % 50 == 1 ? SAMPLED_ALL : SAMPLED_SEND,
                                     .requests = 1};
}

static int keep_a_sample(void **state)
{
    (void)state;
    spool = scratch_folder();
    unsetenv(ENV_NODE_SPOOL);
    setenv(ENV_SPOOL, spool, 1);
    setenv(ENV_FEATURES, "3", 1);
    process_start();
    struct thread *thread = thread_self();
    if (!thread)
        return -1;
    process.journal.header->mpi_begin = process_now();
    sample_start(process_now(), process_now());
    uint32_t node = tree_find(thread, "MPI_Send", NODE_MPI);
    tree_enter(thread, node); /* and it is still open at the end */
    for (uint32_t number = 0; number < EXCHANGES; number++) {
        struct journal_exchange row = exchange_at(number, node);
        total_ticks[exchange_class(row.kind)] += row.weight < STALL_TICKS ? (double)row.weight : 0;
        sample_keep(&row, 0);
    }
    return 0;
}

static int remove_spool(void **state)
{
    (void)state;
    folder_remove(spool);
    return 0;
}

/* Scribbles on so many words of the records first. Returns the ticks in a nanosecond. */
static double seal(struct profile *profile, int64_t ranks, int scribbles)
{
    static const struct manifest manifest = {.node = "node"};
    size_t size = process.journal.header->used, first = sizeof(struct journal_header) / 4;
    uint32_t *words = aligned_alloc(JOURNAL_ALIGN, size);
    memcpy(words, process.journal.header, size);
    for (int i = 0; i < scribbles; i++)
        words[first + random_below(size / 4 - first)] = (uint32_t)random_below(UINT32_MAX);
    struct sealed_rank rank = begin_rank(profile, ranks);
    struct rank_input input = *rank.input;
    input.manifest = &manifest;
    input.ranks = ranks;
    rank.input = &input;
    struct journal_copy journal;
    assert_true(journal_parse((char *)words, size, &journal));
    double rate = journal.ticks_per_s * 1e-9;
    add_journal(&rank, &journal, clock_ns(CLOCK_MONOTONIC));
    rank_finish_tables(&rank);
    return rate;
}

UNIT_TEST(it_has_every_stall_and_stands_for_the_rest)
{
    static const struct {
        int64_t ranks;
        double tolerance;
    } steps[] = {{2, 0.2}, {20000, 0.4}};
    for (size_t i = 0; i < LENGTH_OF(steps); i++) {
        struct profile rank;
        double rate = seal(&rank, steps[i].ranks, 0), sums[SAMPLE_CLASSES] = {0};
        const struct wait_sample *kept = wait_sample_table(&rank)->rows;
        size_t stalls = 0, open = 0, counts[SAMPLE_CLASSES] = {0};
        FOR_EACH_ROW (const struct sampled_exchange, row, sampled_exchanges_table(&rank)) {
            enum sample_class class = exchange_class(row->kind);
            if (row->weight_ns == WEIGHT_OF_OPEN_CALL) {
                open++;
                continue;
            }
            counts[class]++;
            if (row->number % STALL_EVERY == 0)
                stalls++;
            else
                sums[class] += fmax((double)row->weight_ns, (double)kept->threshold_ns[class]);
        }
        assert_int_equal(stalls, EXCHANGES / STALL_EVERY);
        assert_int_equal(open, 1);
        for (enum sample_class class = 0; class < SAMPLE_CLASSES; class ++) {
            assert_in_range(counts[class], 50, sample_most_rows(class, steps[i].ranks));
            assert_near(sums[class] * rate / total_ticks[class], 1, steps[i].tolerance);
        }
        profile_destroy(&rank);
    }
}

UNIT_TEST(scribbling_loses_rows_rather_than_changing_them)
{
    size_t changed = 0;
    for (int round = 0; round < 100; round++) {
        struct profile rank;
        seal(&rank, 2, 1 + round * 3);
        assert_true(wait_sample_is_sound(&rank, wait_sample_table(&rank)));
        assert_true(sampled_exchanges_are_sound(&rank, sampled_exchanges_table(&rank)));
        FOR_EACH_ROW (const struct sampled_exchange, row, sampled_exchanges_table(&rank)) {
            assert_true(row->node < (int64_t)rank.tree.count);
            changed += row->kind != SAMPLED_UNKNOWN &&
                       (row->communicator != 5 || row->peer != 1 || row->number >= EXCHANGES);
        }
        profile_destroy(&rank);
    }
    assert_true(changed < 8); /* of some 2,000; a row's sum has 16 bits */
}

UNIT_TEST(ten_thousand_peers_take_bounded_room_and_no_count_starts_again)
{
    static const struct journal_communicator world = {.id = UINT64_C(0x123456789abcdef)};
    uint32_t before = process.journal.header->used, found = 0;
    for (uint32_t round = 0; round < 2; round++) {
        for (int32_t i = 0; i < 20000; i++) {
            struct journal_channel *channel = channel_get(&world, i / 2, 0, i % 2);
            if (channel)
                assert_int_equal(channel->count++, round);
            found += round && channel;
        }
    }
    assert_true(found > 300 && process.journal.header->used - before <= 24 << 10);

    found = 0;
    for (int32_t peer = 0; peer < 100; peer++) /* a later phase, with another tag */
        found += channel_get(&world, peer, 1, false) != NULL;
    assert_true(found > 60);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_every_stall_and_stands_for_the_rest),
        cmocka_unit_test(scribbling_loses_rows_rather_than_changing_them),
        cmocka_unit_test(ten_thousand_peers_take_bounded_room_and_no_count_starts_again),
    };
    return cmocka_run_group_tests(tests, keep_a_sample, remove_spool);
}
