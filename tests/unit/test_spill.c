/* Rows come back from a spill as they went in, whether from memory or from its file. */
#include "merge/spill.h"
#include "unit.h"

#include <signal.h>
#include <sys/resource.h>

enum {
    RANKS = 300,
    MOST_ROWS = 1000, /* so that they overflow the memory */
};

static size_t counts[RANKS];

static void fill(struct spill *spill)
{
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    for (int64_t rank = 0; rank < RANKS; rank++) {
        counts[rank] = random_below(2) ? MOST_ROWS : random_below(MOST_ROWS);
        for (size_t i = 0; i < counts[rank]; i++)
            table_append(&step.rank_trees, &(struct rank_tree_row){rank, (int64_t)i});
        char *name = xformat("of %d", (int)rank);
        table_append(&step.communicators, &(struct communicator_row){rank, .name = name});
        free(name);
        spill_add(spill, rank, &step);
        assert_int_equal(step.rank_trees.count, 0);
    }
    profile_destroy(&step);
}

static void check_rank(int64_t rank, struct profile *rows, void *context)
{
    int64_t *expected = context, node = 0;
    assert_int_equal(rank, (*expected)++);
    assert_int_equal(rows->rank_trees.count, counts[rank]);
    FOR_EACH_ROW (const struct rank_tree_row, row, &rows->rank_trees)
        assert_true(row->rank == rank && row->node == node++);
    assert_text(xformat("of %d", (int)rank),
                ((const struct communicator_row *)rows->communicators.rows)->name);
}

static void check(const struct spill *spill)
{
    int64_t next = 0;
    assert_int_equal(spill_replay(spill, check_rank, &next), 0);
    assert_int_equal(next, RANKS);
}

UNIT_TEST(many_rows_wait_in_a_file_with_no_name)
{
    const char *folder = scratch_folder();
    struct spill spill;
    spill_init(&spill, folder);
    fill(&spill);
    assert_true(spill.latest.capacity < 1 << 20);
    assert_int_equal(rmdir(folder), 0);
    check(&spill);
    check(&spill);
    spill_destroy(&spill);
}

UNIT_TEST(rows_that_cannot_be_written_stay_in_memory)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){12 << 20, before.rlim_max});
    struct spill spill;
    spill_init(&spill, "/nonexistent");
    fill(&spill);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_true(spill.is_stuck && spill.bytes_in_file > 0);
    check(&spill);
    spill_destroy(&spill);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_rows_wait_in_a_file_with_no_name),
        cmocka_unit_test(rows_that_cannot_be_written_stay_in_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
