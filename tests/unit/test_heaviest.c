/* Which names a step keeps, for random ranks that have too many. */
#include "journal/layout.h"
#include "model/lighter_names.h"
#include "unit.h"
#include "util/alloc.h"

enum {
    RANKS = 30,
    ITEMS = 1000,
};

static int64_t add_row(struct profile *rank, int64_t parent, enum tree_kind kind, const char *name,
                       double time_s)
{
    table_append(&rank->tree,
                 &(struct tree_row){{parent, kind, name}, {.calls = 1}, time_s, .self_s = time_s});
    return (int64_t)rank->tree.count - 1;
}

/* On each rank, "common" takes less time than any item. */
static void make_rank(struct profile *rank, int number)
{
    profile_init(rank, LEVEL_RANK);
    table_append(&rank->launch, &(struct launch_row){.ranks = RANKS});
    add_row(rank, NOT_KNOWN, KIND_REGION, "common", 0.9);
    for (int i = 0; i < ITEMS; i++) {
        char *name = xformat("item %d of %d", i, number);
        double time_s = i == number ? 100 : 1 + (double)random_below(1000) / 1000;
        int64_t item = add_row(rank, NOT_KNOWN, KIND_REGION, name, time_s);
        int64_t inner = add_row(rank, item, KIND_REGION, "compute", time_s / 2);
        add_row(rank, inner, KIND_MPI, "MPI_Send", time_s / 4);
        add_row(rank, inner, KIND_KERNEL, i % 2 ? name : "shared kernel", time_s / 4);
        free(name);
    }
}

static int64_t calls_of(const struct table *tree, int64_t kind, const char *name)
{
    int64_t calls = 0;
    FOR_EACH_ROW (const struct tree_row, row, tree)
        if (row->key.kind == kind && (!name || strcmp(row->key.name, name) == 0))
            calls += row->totals.calls;
    return calls;
}

static double self_time_of(const struct table *tree)
{
    double sum = 0;
    FOR_EACH_ROW (const struct tree_row, row, tree)
        sum += row->self_s;
    return sum;
}

/* The ranks may be shared out at random among several parts. */
static void choose(struct heaviest *whole, const struct profile *ranks, bool is_shared)
{
    struct heaviest parts[4];
    size_t count = is_shared ? LENGTH_OF(parts) : 1;
    heaviest_init(whole);
    for (size_t i = 0; i < count; i++)
        heaviest_init(&parts[i]);
    for (int rank = 0; rank < RANKS; rank++)
        heaviest_weigh(&parts[random_below(count)], &ranks[rank].tree);
    for (size_t i = 0; i < count; i++)
        heaviest_add_sums(whole, &parts[i].sums);
    for (size_t i = 0; i < count; i++) {
        table_clear(&parts[i].sums);
        heaviest_add_sums(&parts[i], &whole->sums);
    }
    for (int rank = 0; rank < RANKS; rank++)
        heaviest_list(&parts[random_below(count)], &ranks[rank].tree, NULL);
    for (size_t i = 0; i < count; i++) {
        heaviest_finish(&parts[i]);
        for (int list = 0; list < HEAVY_LISTS; list++)
            table_take(&whole->lists[list], &parts[i].lists[list]);
        heaviest_destroy(&parts[i]);
    }
    heaviest_finish(whole);
}

static void check_folding(struct profile *rank, int number, const struct heaviest *heaviest)
{
    const struct table *tree = &rank->tree;
    double self_s = self_time_of(tree);
    rank_fold(rank, heaviest);
    assert_near(self_time_of(tree), self_s, 1e-9);
    assert_int_equal(calls_of(tree, KIND_REGION, NULL), 1 + 2 * ITEMS);
    assert_int_equal(calls_of(tree, KIND_MPI, "MPI_Send"), ITEMS);
    assert_int_equal(calls_of(tree, KIND_KERNEL, NULL), ITEMS);
    assert_int_equal(calls_of(tree, KIND_KERNEL, "shared kernel"), ITEMS / 2);
    assert_true(calls_of(tree, KIND_KERNEL, FOLDED_KERNELS) > 0);
    assert_true(calls_of(tree, KIND_REGION, FOLDED_REGIONS) > 0);
    assert_int_equal(calls_of(tree, KIND_REGION, "common"), 1);
    char *heavy = xformat("item %d of %d", number, number);
    assert_int_equal(calls_of(tree, KIND_REGION, heavy), 1);
    free(heavy);
    bool is_inside_folded = false;
    FOR_EACH_ROW (const struct tree_row, row, tree)
        is_inside_folded |= strcmp(row->key.name, "compute") == 0 &&
                            tree_key_is_folded(table_row(tree, (size_t)row->key.parent));
    assert_true(is_inside_folded);
}

UNIT_TEST(the_choice_is_bounded_and_the_same_in_any_grouping)
{
    struct profile ranks[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        make_rank(&ranks[rank], rank);
    struct heaviest alone, together;
    choose(&alone, ranks, false);
    choose(&together, ranks, true);
    for (int list = 0; list < HEAVY_LISTS; list++) {
        const struct table *a = &alone.lists[list], *b = &together.lists[list];
        assert_int_equal(a->count, b->count);
        assert_memory_equal(a->rows, b->rows, a->count * a->schema->row_size);
    }
    size_t named = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        check_folding(&ranks[rank], rank, &together);
        named += tree_count_named(&ranks[rank].tree, KIND_REGION);
        profile_destroy(&ranks[rank]);
    }
    assert_in_range(named, MOST_NAMED_REGIONS / 2, MOST_NAMED_REGIONS);
    heaviest_destroy(&alone);
    heaviest_destroy(&together);
}

UNIT_TEST(a_rank_keeps_its_heaviest_regions_and_where_it_stopped)
{
    struct profile rank;
    profile_init(&rank, LEVEL_RANK);
    for (int i = 0; i <= MOST_NAMED_REGIONS; i++) {
        char *name = xformat("%d", i);
        add_row(&rank, NOT_KNOWN, KIND_REGION, name, i);
        free(name);
    }
    table_append(&rank.threads, &(struct thread_row){.inside = 5});
    rank_fold_if_large(&rank);
    int64_t folded = calls_of(&rank.tree, KIND_REGION, FOLDED_REGIONS);
    assert_true(folded > 0);
    FOR_EACH_ROW (const struct tree_row, row, &rank.tree)
        assert_true(tree_key_is_folded(&row->key) || row->time_s == 5 ||
                    row->time_s > (double)folded);
    int64_t inside = ((const struct thread_row *)rank.threads.rows)->inside;
    assert_string_equal(((const struct tree_key *)table_row(&rank.tree, (size_t)inside))->name,
                        "5");
    profile_destroy(&rank);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_choice_is_bounded_and_the_same_in_any_grouping),
        cmocka_unit_test(a_rank_keeps_its_heaviest_regions_and_where_it_stopped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
