/* Functions' names, and the merged figures of call paths against plain sums. */
#include "made_samples.h"
#include "merge/partial.h"
#include "sources/samples/tables.h"
#include "symbols/function_name.h"

enum {
    RANKS = 5
};

UNIT_TEST(symbols_become_what_people_write)
{
    static const char *const pairs[][2] = {
        {"solve", "solve"},
        {"solve.part.0.isra.12", "solve"},
        {"solve.cold", "solve"},
        {"solve.llvm.1234", "solve"},
        {"contained.3", "contained"},
        {"solve._omp_fn.2", "solve [OpenMP]"},
        {"solve.omp_outlined_debug__.1", "solve [OpenMP]"},
        {".omp_outlined.", " [OpenMP]"},
        {"_ZN2md5forceEPdi.constprop.0", "md::force"},
        {"_ZN2md5forceIfEEvPT_._omp_fn.0", "md::force<float> [OpenMP]"},
        {"__physics_MOD_advance", "physics::advance"},
        {"physics_mp_advance_", "physics::advance"},
        {"_QMphysicsPadvance", "physics::advance"},
        {"__GI___libc_read", "__libc_read"},
        {"main.(*Grid).step", "main.(*Grid).step"},
        {"_mp_", "_mp_"},
        {"", ""},
    };
    for (size_t i = 0; i < LENGTH_OF(pairs); i++)
        assert_text(function_name_readable(pairs[i][0]), pairs[i][1]);
    for (int round = 0; round < 2000; round++) {
        char text[40];
        random_bytes(text, sizeof text);
        char *name = function_name_readable(text);
        assert_true(strlen(name) <= strlen(text) + strlen(OPENMP_BODY));
        free(name);
    }
}

static bool path_holds(const struct call_paths *tables, int64_t path, int64_t symbol)
{
    for (; path != NOT_KNOWN; path = path_at(&tables->paths, path)->key.parent) {
        int64_t function = path_at(&tables->paths, path)->key.symbol;
        if (function == symbol || symbol_at(tables, function)->key.parent == symbol)
            return true;
    }
    return false;
}

static bool path_lies_below(const struct call_paths *tables, int64_t path, int64_t above)
{
    while (path > above)
        path = path_at(&tables->paths, path)->key.parent;
    return path == above;
}

/* Returns the path that a sample's is called from after that chain of callers, or -2. */
static int64_t follow_callers(const struct call_paths *tables, int64_t path, int64_t caller)
{
    const struct path_key *key = &path_at(&tables->callers, caller)->key;
    if (key->parent != NOT_KNOWN) {
        path = follow_callers(tables, path, key->parent);
        const struct path_key *call = path >= 0 ? &path_at(&tables->paths, path)->key : NULL;
        path = call && call->file == key->file && call->line == key->line ? call->parent : -2;
    }
    return path >= 0 && path_at(&tables->paths, path)->key.symbol == key->symbol ? path : -2;
}

static bool path_has_callers(const struct call_paths *tables, int64_t path, int64_t caller)
{
    return follow_callers(tables, path, caller) >= 0;
}

static void assert_total(const struct profile *step, const struct spread *time, int64_t row,
                         bool (*counts)(const struct call_paths *tables, int64_t path, int64_t row))
{
    double of_rank[RANKS] = {0}, sum = 0, least = INFINITY, most = 0;
    FOR_EACH_ROW (const struct sample_row, sample, samples_table(step))
        of_rank[sample->rank] +=
            counts(call_paths_in(step), sample->path, row) ? sample->time_s : 0;
    for (int rank = 0; rank < RANKS; rank++) {
        sum += of_rank[rank];
        least = fmin(least, of_rank[rank]);
        most = fmax(most, of_rank[rank]);
    }
    assert_near(time->mean, sum / RANKS, 1e-9);
    assert_near(time->min, least, 1e-9);
    assert_near(time->max, most, 1e-9);
    assert_near(of_rank[time->max_rank], most, 1e-9);
}

UNIT_TEST(every_view_has_the_spread_of_plain_sums)
{
    for (int round = 0; round < 100; round++) {
        struct partial partial;
        partial_init(&partial);
        for (int number = 0; number <= RANKS; number++) { /* the last is not sampled */
            struct profile rank;
            profile_init(&rank, LEVEL_RANK);
            table_append(&rank.ranks, &(struct rank_row){.rank = number, .instrumented = true});
            if (number < RANKS)
                add_random_samples(&rank);
            partial_add_rank(&partial, &rank);
            profile_destroy(&rank);
        }
        partial_finish(&partial);
        const struct call_paths *tables = call_paths_in(&partial.step);
        assert_true(symbols_are_sound(&partial.step, &tables->symbols));
        assert_true(paths_are_sound(&partial.step, &tables->paths));
        assert_true(paths_are_sound(&partial.step, &tables->callers));
        assert_true(paths_are_sound(&partial.step, &tables->lines));
        for (int64_t i = 0; i < (int64_t)tables->symbols.count; i++)
            assert_total(&partial.step, &symbol_at(tables, i)->totals.total, i, path_holds);
        for (int64_t i = 0; i < (int64_t)tables->paths.count; i++)
            assert_total(&partial.step, &path_at(&tables->paths, i)->totals.total, i,
                         path_lies_below);
        for (int64_t i = 0; i < (int64_t)tables->callers.count; i++)
            assert_total(&partial.step, &path_at(&tables->callers, i)->totals.total, i,
                         path_has_callers);
        partial_destroy(&partial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_become_what_people_write),
        cmocka_unit_test(every_view_has_the_spread_of_plain_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
