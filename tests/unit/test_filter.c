/* A filtered step whose rows stay in a file has the same rows as one that is held in memory. */
#include "merge/digest.h"
#include "merge/filter.h"
#include "merge/partial.h"
#include "model/rank_tables.h"
#include "store/file.h"
#include "stored.h"
#include "unit.h"

enum {
    RANKS = 300,
    LEAVES = 60, /* enough for several batches */
};

static int64_t add_row(struct profile *rank, int64_t parent, const char *name, double seconds)
{
    table_append(&rank->tree,
                 &(struct tree_row){{parent, KIND_REGION, name}, {1}, seconds, seconds});
    return (int64_t)rank->tree.count - 1;
}

/* Every ninth rank is missing, and every seventh has no rows but its own. */
static void make_step(struct job *job)
{
    struct partial partial;
    partial_init(&partial);
    for (int64_t number = 0; number < RANKS; number += number % 9 == 7 ? 2 : 1) {
        struct profile rank;
        profile_init(&rank, LEVEL_RANK);
        table_append(&rank.launch, &(struct launch_row){.launch_id = "x", .ranks = RANKS});
        table_append(&rank.ranks, &(struct rank_row){.rank = number, .instrumented = 1});
        for (int side = 0; number % 7 && side < 2; side++) {
            int64_t top = add_row(&rank, NOT_KNOWN, side == number % 2 ? "left" : "right", 1);
            for (int leaf = 0; leaf < LEAVES - number % 5; leaf++)
                add_row(&rank, top, (char[]){(char)('0' + leaf), '\0'}, (double)number + leaf);
            table_append(&rank.peers, &(struct peer_row){number, side, 1, number});
        }
        partial_add_rank(&partial, &rank);
        profile_destroy(&rank);
    }
    partial_finish(&partial);
    table_append(&partial.step.merge, &(struct merge_row){1});
    *job = (struct job){0};
    digest_compute(job_put_step(job, &partial.step, "0"));
    partial_destroy(&partial);
}

static void collect(const struct table *rows, void *table)
{
    for (size_t i = 0; i < rows->count; i++)
        table_append(table, table_row(rows, i));
}

static void assert_same_rows(const struct profile *a, const struct table *in_a,
                             const struct profile *b, const struct table *in_b, int64_t first)
{
    struct table one = {in_a->schema}, other = {in_a->schema};
    struct error error;
    assert_int_equal(step_scan(a, in_a, first, RANKS, collect, &one, &error), 0);
    assert_int_equal(step_scan(b, in_b, first, RANKS, collect, &other, &error), 0);
    assert_int_equal(one.count, other.count);
    if (one.count)
        assert_memory_equal(one.rows, other.rows, one.count * one.schema->row_size);
    table_clear(&one);
    table_clear(&other);
}

static void assert_rows_add_up(const struct profile *step)
{
    int64_t *ranks = xcalloc(step->tree.count, sizeof *ranks);
    FOR_EACH_ROW (const struct rank_tree_row, row, &step->rank_trees) {
        assert_true(step_selects_rank(step, row->rank));
        ranks[row->node]++;
    }
    for (size_t i = 0; i < step->tree.count; i++)
        assert_int_equal(ranks[i], ((const struct merged_row *)table_row(&step->tree, i))->ranks);
    free(ranks);
}

UNIT_TEST(rows_in_a_file_are_filtered_as_those_in_memory)
{
    static const struct {
        const char *ranks;
        char *region;
    } cases[] = {{"1"},          {"0-"},           {"1,299"},        {"5-:7"},
                 {"0,8,13-250"}, {NULL, "left/3"}, {"3-:2", "right"}};
    const char *folder = scratch_folder();
    char *path = xformat("%s/step.h5", folder);
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct job held, stored;
        struct error error;
        make_step(&held);
        if (!i)
            store_alone(path, FILE_STEP, held.steps);
        assert_int_equal(store_read(path, LEVEL_STEP, &stored.steps, &stored.step_count, &error),
                         STORE_OK);
        char *region = cases[i].region;
        struct filter filter = {.ranks = cases[i].ranks, .regions = {&region, region != NULL}};
        assert_int_equal(job_filter(&held, &filter, &error), 0);
        assert_int_equal(job_filter(&stored, &filter, &error), 0);

        const struct profile *a = held.steps, *b = stored.steps;
        assert_null(profile_fault(a));
        assert_rows_add_up(a);
        assert_true(a->rank_trees.count > 0 && b->rank_trees.count == 0);
        assert_int_equal(a->rank_trees.count, b->rank_trees.rows_in_file);
        for (int64_t first = 0; first < RANKS; first += 100 + (int64_t)random_below(100)) {
            assert_same_rows(a, &a->rank_trees, b, &b->rank_trees, first);
            assert_same_rows(a, &a->peers, b, &b->peers, first);
        }
        job_destroy(&held);
        job_destroy(&stored);
    }
    folder_remove(folder);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_in_a_file_are_filtered_as_those_in_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
