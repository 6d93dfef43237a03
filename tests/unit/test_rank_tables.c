/* A scan gives the same rows from memory as from a step's file. */
#include "merge/digest.h"
#include "model/rank_tables.h"
#include "store/file.h"
#include "stored.h"
#include "unit.h"

enum {
    RANKS = 600
};

struct seen {
    int64_t rows, sum, last_rank;
};

static void see(const struct table *rows, void *context)
{
    struct seen *seen = context;
    FOR_EACH_ROW (const struct peer_row, row, rows) {
        assert_true(row->rank >= seen->last_rank);
        *seen = (struct seen){seen->rows + 1, seen->sum + row->bytes, row->rank};
    }
}

static void make_step(struct profile *step)
{
    profile_init(step, LEVEL_STEP);
    table_append(&step->launch, &(struct launch_row){.step_id = "0", .ranks = RANKS});
    table_append(&step->merge, &(struct merge_row){1});
    for (int64_t rank = 0; rank < RANKS; rank++) {
        table_append(&step->ranks, &(struct rank_row){.rank = rank});
        for (uint64_t n = random_below(2) * random_below(400); n--;)
            table_append(&step->peers,
                         &(struct peer_row){rank, .bytes = (int64_t)random_below(1 << 30)});
    }
    digest_compute(step);
}

UNIT_TEST(any_range_of_ranks_gives_just_their_rows)
{
    const char *folder = scratch_folder();
    char *path = xformat("%s/step.h5", folder);
    struct profile step;
    struct job read;
    struct error error;
    make_step(&step);
    store_alone(path, FILE_STEP, &step);
    assert_int_equal(store_read(path, LEVEL_STEP, &read.steps, &read.step_count, &error), STORE_OK);
    folder_remove(folder); /* an open step needs no name */
    assert_int_equal(read.steps->peers.rows_in_file, step.peers.count);

    for (int round = 0; round < 60; round++) {
        int64_t first = round ? (int64_t)random_below(RANKS + 1) : 0;
        int64_t last = round ? first - 1 + (int64_t)random_below(round % 2 ? 3 : RANKS) : RANKS;
        struct seen expected = {0}, in_memory = {0}, in_file = {0};
        FOR_EACH_ROW (struct peer_row, row, &step.peers)
            if (row->rank >= first && row->rank <= last)
                see(&(struct table){&peer_schema, row, 1}, &expected);
        assert_int_equal(step_scan(&step, &step.peers, first, last, see, &in_memory, &error), 0);
        assert_int_equal(
            step_scan(read.steps, &read.steps->peers, first, last, see, &in_file, &error), 0);
        assert_memory_equal(&in_memory, &expected, sizeof expected);
        assert_memory_equal(&in_file, &expected, sizeof expected);
    }
    assert_int_equal(step_load_ranks(read.steps, &error), 0);
    assert_int_equal(read.steps->ranks.count, RANKS);
    job_destroy(&read);
    profile_destroy(&step);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_range_of_ranks_gives_just_their_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
