/* Merged call sites against plain sums, whose code a frame is, and which waits count. */
#include "made_sites.h"
#include "merge/partial.h"
#include "sources/samples/seal/timed_calls.h"
#include "sources/samples/tables.h"
#include "sources/sites/where.h"
#include "symbols/code_owner.h"

enum {
    RANKS = 5
};

static void start_rank(struct profile *rank, int64_t number)
{
    profile_init(rank, LEVEL_RANK);
    table_append(&rank->launch, &(struct launch_row){.ranks = RANKS});
    table_append(&rank->ranks, &(struct rank_row){number, .instrumented = true});
}

static void end_rank(struct partial *partial, struct profile *rank, struct site_index *sites)
{
    site_uses_fold(site_uses_table(rank));
    partial_add_rank(partial, rank);
    site_index_destroy(sites);
    profile_destroy(rank);
}

UNIT_TEST(a_site_has_the_statistics_of_its_uses)
{
    for (int round = 0; round < 50; round++) {
        struct partial partial;
        partial_init(&partial);
        for (int64_t number = 0; number < RANKS; number++) {
            struct profile rank;
            start_rank(&rank, number);
            add_random_sites(&rank);
            end_rank(&partial, &rank, &(struct site_index){0});
        }
        partial_finish(&partial);
        const struct table *sites = sites_table(&partial.step);
        for (int64_t at = 0; at < (int64_t)sites->count; at++) {
            const struct site_row *site = site_at(sites, at);
            double of_rank[RANKS] = {0}, sum = 0, least = INFINITY, most = 0;
            int64_t calls = 0, open_ranks = 0;
            FOR_EACH_ROW (const struct site_use_row, use, site_uses_table(&partial.step)) {
                of_rank[use->rank] += use->site == at ? use->time_s : 0;
                calls += use->site == at ? use->calls : 0;
                open_ranks += use->site == at && use->is_open;
            }
            for (int rank = 0; rank < RANKS; rank++) {
                sum += of_rank[rank];
                least = fmin(least, of_rank[rank]);
                most = fmax(most, of_rank[rank]);
            }
            assert_int_equal(site->calls, site->key.kind == SITE_OF_MPI ? calls : NOT_KNOWN);
            assert_int_equal(site->open_ranks, open_ranks);
            assert_near(site->time.mean, sum / RANKS, 1e-8);
            assert_near(site->time.min, least, 1e-8);
            assert_near(site->time.max, most, 1e-8);
            assert_near(of_rank[site->time.max_rank], most, 1e-8);
        }
        partial_destroy(&partial);
    }
}

static void add_timed_site(struct site_index *sites, struct profile *rank, struct site_key key,
                           double time_s)
{
    add_site_use(sites, rank, key, (struct site_use_row){.region = NOT_KNOWN, .time_s = time_s});
}

UNIT_TEST(the_calls_of_one_line_count_together)
{
    struct partial partial;
    struct profile rank;
    struct where where;
    partial_init(&partial);
    start_rank(&rank, 3);
    struct site_index sites = {sites_table(&rank)};
    add_timed_site(&sites, &rank, made_site(SITE_OF_FILE, "read", "load", 7), 4);
    add_timed_site(&sites, &rank, made_site(SITE_OF_FILE, "write", "save", 42), 2);
    add_timed_site(&sites, &rank, made_site(SITE_OF_FILE, "fsync", "save", 42), 3);
    add_timed_site(&sites, &rank, site_of_others(SITE_OF_FILE, "read"), 11);
    add_timed_site(&sites, &rank, made_site(SITE_OF_MPI, "MPI_Recv", "halo", 9), 50);
    end_rank(&partial, &rank, &sites);
    partial_finish(&partial);

    assert_true(sites_where(&partial.step, SITE_OF_FILE, NULL, &where));
    assert_text(where_text(&where), "save (app.c:42)");
    assert_string_equal(where.call, "fsync");
    assert_near(where.share, 0.25, 1e-9);
    assert_int_equal(where.max_rank, 3);
    assert_true(sites_where(&partial.step, SITE_OF_FILE, "read", &where));
    assert_text(where_text(&where), "load (app.c:7)");
    assert_false(sites_where(&partial.step, SITE_OF_BLOCKING, NULL, &where));
    assert_false(sites_where(&partial.step, SITE_OF_MPI, "MPI_Send", &where));
    partial_destroy(&partial);
}

UNIT_TEST(an_mpi_call_of_hdf5_is_put_down_to_the_line_that_called_hdf5)
{
    struct partial partial;
    struct profile rank;
    struct where where;
    partial_init(&partial);
    start_rank(&rank, 0);
    struct site_index sites = {sites_table(&rank)};
    struct site_key inner = {SITE_OF_MPI, "MPI_File_write", "put", "libhdf5.so.103",
                             "",          NOT_KNOWN,        0x40,  NAMED_AS_INSTALLED};
    add_timed_site(&sites, &rank, inner, 4);
    struct tree_index symbols = {&call_paths_in(&rank)->symbols};
    struct path_index paths = {&call_paths_in(&rank)->paths};
#define SYMBOL(module, kind, name) tree_index_row(&symbols, (struct tree_key){module, kind, name})
    int64_t file = SYMBOL(NOT_KNOWN, SYMBOL_FILE, "/src/app.c");
    int64_t save = SYMBOL(SYMBOL(NOT_KNOWN, SYMBOL_MODULE, "app"), SYMBOL_NATIVE, "save");
    int64_t put = SYMBOL(SYMBOL(NOT_KNOWN, SYMBOL_MODULE, inner.module), SYMBOL_NATIVE, "put");
    int64_t call = SYMBOL(NOT_KNOWN, SYMBOL_MPI, inner.call);
    for (int64_t line = 1; line <= 3; line += 2) {
        int64_t path =
            path_index_row(&paths, (struct path_key){NOT_KNOWN, save, NOT_KNOWN, NOT_KNOWN});
        path = path_index_row(&paths, (struct path_key){path, put, file, line});
        path = path_index_row(&paths, (struct path_key){path, call, NOT_KNOWN, NOT_KNOWN});
        table_append(samples_table(&rank), &(struct sample_row){0, NOT_KNOWN, path, NOT_KNOWN,
                                                                NOT_KNOWN, 0, (double)line});
    }
    tree_index_destroy(&symbols);
    path_index_destroy(&paths);
    end_rank(&partial, &rank, &sites);
    partial_finish(&partial);

    assert_true(sites_where(&partial.step, SITE_OF_MPI, NULL, &where));
    assert_text(where_text(&where), "save (app.c:3)");
    assert_near(where.share, 0.75, 1e-9);
    partial_destroy(&partial);
}

UNIT_TEST(runtimes_and_packages_are_not_the_program)
{
    assert_int_equal(owner_of_module("/usr/lib/libstdc++.so.6"), CODE_OF_RUNTIME);
    assert_int_equal(owner_of_module("/v/h5py.libs/libhdf5-1a2b.so.310"), CODE_OF_RUNTIME);
    assert_int_equal(owner_of_module("/v/site-packages/torch/lib/libtorch.so"), CODE_OF_PACKAGE);
    assert_int_equal(owner_of_module("/usr/lib/liblammps.so.0"), CODE_OF_PROGRAM);
    assert_int_equal(owner_of_module("/home/ada/libmodel.so"), CODE_OF_PROGRAM);
    assert_int_equal(owner_of_module("/home/ada/libcfd.so"), CODE_OF_PROGRAM);
    assert_int_equal(owner_of_native_function("std::endl<char>", ""), CODE_OF_RUNTIME);
    assert_int_equal(owner_of_native_function("read", "/usr/include/bits/unistd.h"),
                     CODE_OF_RUNTIME);
    assert_int_equal(owner_of_native_function("H5FD__sec2_write", ""), CODE_OF_RUNTIME);
    assert_int_equal(owner_of_native_function("save<std::vector>", "/a/save.h"), CODE_OF_PROGRAM);
    assert_int_equal(owner_of_python_function("dump", "/usr/lib/python3.11/json/__init__.py"),
                     CODE_OF_RUNTIME);
    assert_int_equal(owner_of_python_function("save", "/v/lib/python3.11/site-packages/np/io.py"),
                     CODE_OF_PACKAGE);
    assert_int_equal(owner_of_python_function("<module>", "/v/bin/model"), CODE_OF_PACKAGE);
    assert_int_equal(owner_of_python_function("<module>", "/home/ada/bin/run.py"), CODE_OF_PROGRAM);
}

UNIT_TEST(waits_share_the_time_in_which_the_rank_was_blocked)
{
    const double asked_s[CLAIM_COUNT] = {[CLAIM_WHOLE] = 1,
                                         [CLAIM_OF_MAIN_WAIT] = 2,
                                         [CLAIM_OF_JOIN] = 4,
                                         [CLAIM_OF_OTHER_WAIT] = 50};
    static const struct {
        double blocked_s, of_main, of_join, of_others;
    } cases[] = {{0, 0, 0, 0}, {2, 0.5, 0, 0}, {4, 1, 0.25, 0}, {12, 1, 1, 0.1}, {NAN, 1, 0, 0}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        double parts[CLAIM_COUNT];
        claims_settle(asked_s, &(struct rank_row){.split.s[SPLIT_BLOCKED] = cases[i].blocked_s},
                      parts);
        assert_near(parts[CLAIM_WHOLE], 1, 0);
        assert_near(parts[CLAIM_OF_MAIN_WAIT], cases[i].of_main, 1e-9);
        assert_near(parts[CLAIM_OF_JOIN], cases[i].of_join, 1e-9);
        assert_near(parts[CLAIM_OF_OTHER_WAIT], cases[i].of_others, 1e-9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_site_has_the_statistics_of_its_uses),
        cmocka_unit_test(the_calls_of_one_line_count_together),
        cmocka_unit_test(an_mpi_call_of_hdf5_is_put_down_to_the_line_that_called_hdf5),
        cmocka_unit_test(runtimes_and_packages_are_not_the_program),
        cmocka_unit_test(waits_share_the_time_in_which_the_rank_was_blocked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
