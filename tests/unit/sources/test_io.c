/* Calls on files: patterns, folding within a rank, sums over ranks in any order, and stuck ranks.
 */
#include "sources/io/patterns.h"

#include "analysis/hang/hang.h"
#include "crew/pack.h"
#include "merge/partial.h"
#include "sources/io/summary.h"
#include "sources/io/sums.h"
#include "unit.h"
#include "util/text.h"

enum {
    MOST_PARTS = 5,
    MANY_RANKS = 3000,
};

/* Free it. */
static char *joined(const char *a, const char *b)
{
    char *pattern = pattern_join(a, b);
    return pattern ? pattern : xstrdup(a);
}

UNIT_TEST(a_pattern_keeps_what_its_paths_share)
{
    static const char *const cases[][3] = {
        {"/run7/out-1.h5", "/run7/out-22.h5", "/run7/out-*.h5"},
        {"/case/processor1/0.5/U", "/case/processor2/0.5/U", "/case/processor*/0.5/U"},
        {"/a/out-*.dat", "/a/out-3.dat", "/a/out-*.dat"},
        {"/tmp/tmpXk2", "/tmp/tmpa9B", "/tmp/*"},
        {"/a/b/f", "/a/c/f", "/a/**"},
        {"/a/f", "/a/b/f", "/a/**"},
        {"/a/**", "/a/7", "/a/**"},
        {"/a/out", "/a/out1", "/a/*"},
        {"/a/f", "/b/f", "/**"},
        {"", "/a", "**"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_text(joined(cases[i][0], cases[i][1]), cases[i][2]);
        assert_text(joined(cases[i][1], cases[i][0]), cases[i][2]);
    }
}

/* Of few enough names that paths often agree. Free it. */
static char *odd_path(void)
{
    static const char *const names[] = {"a", "a",  "a1",  "a22", "a*", "7",
                                        "*", "**", "***", "",    "1b2"};
    char *path = xstrdup("");
    for (size_t depth = random_below(4); depth--;) {
        char *longer = xformat("%s/%s", path, names[random_below(LENGTH_OF(names))]);
        free(path);
        path = longer;
    }
    return path;
}

UNIT_TEST(patterns_join_in_any_order)
{
    for (int round = 0; round < 20000; round++) {
        char *a = odd_path(), *b = odd_path(), *c = odd_path();
        char *ab = joined(a, b), *cb = joined(c, b), *all = joined(ab, c);
        assert_text(joined(a, cb), all);
        assert_text(joined(all, b), all);
        char *texts[] = {a, b, c, ab, cb, all};
        for (size_t i = 0; i < LENGTH_OF(texts); i++)
            free(texts[i]);
    }
}

static struct io_figures random_figures(int64_t most_ns)
{
    struct io_figures io = {.opens = 1,
                            .failed_lookups = (int64_t)random_below(3),
                            .syncs = (int64_t)random_below(3),
                            .metadata_ns = (int64_t)random_below((uint64_t)most_ns)};
    struct transfer_figures *way = random_below(2) ? &io.read : &io.write;
    *way = (struct transfer_figures){2, (int64_t)random_below(9999), (int64_t)random_below(50)};
    way->sizes[random_below(IO_SIZE_BINS)] = 2;
    return io;
}

static void random_word(char word[7])
{
    for (int i = 0; i < 6; i++)
        word[i] = (char)('a' + random_below(26));
    word[6] = '\0';
}

/* Each makes more names than the one before can be grouped into. */
enum naming {
    FEW_NAMES,
    NUMBERED_NAMES,
    RANDOM_CHEAP_NAMES,
    RANDOM_NAMES,
    RANDOM_FOLDERS,
    RANDOM_MOUNTS,
    NAMINGS
};

static void add_file(struct profile *rank, const char *path, const char *mount,
                     struct io_figures io)
{
    table_append(io_table(rank, FILES_TABLE),
                 &(struct file_row){path, mount, "nfs", false, 1, io.metadata_ns,
                                    random_below(2) ? "solve" : "", io});
    table_append(io_table(rank, RANK_IO_TABLE),
                 &(struct rank_io_row){row_rank(rank->ranks.rows), random_below(2) ? 0 : NOT_KNOWN,
                                       mount, "nfs", io});
}

static void add_random_file(struct profile *rank, enum naming naming, bool is_costly)
{
    char word[7], mount[16] = "/s";
    random_word(word);
    if (naming == RANDOM_MOUNTS)
        snprintf(mount, sizeof mount, "/m/%s", word);
    char *path = naming == FEW_NAMES ? xformat("/s/in-%d", (int)random_below(9))
                 : naming == RANDOM_FOLDERS || naming == RANDOM_MOUNTS
                     ? xformat("%s/%s/f", mount, word)
                 : naming == RANDOM_NAMES || (naming == RANDOM_CHEAP_NAMES && !is_costly)
                     ? xformat("/s/tmp/%s", word)
                     : xformat("/s/out-%d.h5", (int)random_below(99999));
    add_file(rank, path, mount, random_figures(is_costly ? 1000000 : 100));
    free(path);
}

static void begin_rank(struct profile *rank, int64_t number)
{
    profile_init(rank, LEVEL_RANK);
    table_append(&rank->launch, &(struct launch_row){.ranks = MANY_RANKS});
    table_append(&rank->ranks, &(struct rank_row){number, .instrumented = 1});
    table_append(&rank->tree, &(struct tree_row){{NOT_KNOWN, KIND_REGION, "solve"}});
}

static struct io_figures sum_of(const struct table *files)
{
    struct io_figures sum = {0};
    FOR_EACH_ROW (const struct file_row, file, files)
        io_figures_add(&sum, &file->io);
    return sum;
}

static void assert_sum(const struct table *files, const struct io_figures *expected)
{
    struct io_figures sum = sum_of(files);
    assert_memory_equal(&sum, expected, sizeof sum);
}

static const struct file_row *find_file(const struct table *files, const char *path)
{
    FOR_EACH_ROW (const struct file_row, file, files)
        if (strcmp(file->path, path) == 0)
            return file;
    fail_msg("no %s among %zu files", path, files->count);
    return NULL;
}

UNIT_TEST(a_rank_keeps_its_totals_and_names_its_costliest_file)
{
    for (int round = 0; round < 60; round++) {
        struct profile rank;
        begin_rank(&rank, 0);
        struct table *files = io_table(&rank, FILES_TABLE);
        for (size_t count = random_below(600); count--;)
            add_random_file(&rank, random_below(1 + round % NAMINGS), random_below(2));
        add_file(&rank, "/s/out-777777.h5", "/s", (struct io_figures){.sync_ns = 1000000000});
        struct io_figures all = sum_of(files);
        size_t most = 8 + random_below(60);
        files_fold(files, most);
        assert_in_range(files->count, 1, most);
        assert_sum(files, &all);
        const struct file_row *costliest = find_file(files, "/s/out-777777.h5");
        assert_true(!costliest->is_pattern && io_time_ns(&costliest->io) == 1000000000);
        profile_destroy(&rank);
    }
}

static void merge_copy(struct partial *partial, const struct profile *rank)
{
    struct profile copy;
    profile_init(&copy, LEVEL_RANK);
    FOR_EACH_TABLE (at, rank)
        table_copy(same_table_in(&copy, at), at.table);
    partial_add_rank(partial, &copy);
    profile_destroy(&copy);
}

/* Deals the ranks out at random, and joins the parts as the processes of a merge do. */
static void merge(struct partial *whole, const struct profile *ranks, size_t count, size_t parts)
{
    static struct partial others[MOST_PARTS];
    partial_init(whole);
    for (size_t i = 1; i < parts; i++)
        partial_init(&others[i]);
    for (size_t i = 0, start = random_below(count); i < count; i++) {
        size_t part = random_below(1 + random_below(parts)); /* of unequal sizes */
        merge_copy(part ? &others[part] : whole,
                   &ranks[(parts % 2 ? start + i : count - 1 - i) % count]);
    }
    for (size_t i = parts; --i;) {
        struct bytes bytes = {0};
        struct profile sent;
        profile_init(&sent, LEVEL_STEP);
        step_pack(&others[i].step, &bytes);
        step_unpack(bytes.data, &sent);
        partial_add_step(i > 1 && random_below(2) ? &others[i - 1] : whole, &sent);
        profile_destroy(&sent);
        bytes_clear(&bytes);
        partial_destroy(&others[i]);
    }
    assert_true(io_table(&whole->step, FILES_TABLE)->count <= 5 * (size_t)MOST_STEP_FILES);
    partial_finish(whole);
}

static void assert_same_rows(const struct table *a, const struct table *b)
{
    assert_int_equal(a->count, b->count);
    for (size_t row = 0; row < a->count; row++) {
        for (size_t i = 0; i < a->schema->column_count; i++) {
            const struct column *column = &a->schema->columns[i];
            const void *first = row_field(table_row(a, row), column),
                       *second = row_field(table_row(b, row), column);
            if (column->type == COLUMN_TEXT)
                assert_string_equal(*(char *const *)first, *(char *const *)second);
            else
                assert_memory_equal(first, second, 8 * (column->length ? column->length : 1));
        }
    }
}

static void check_step(const struct profile *step, const struct io_figures *all, int64_t most_ns)
{
    for (enum io_table which = FILES_TABLE; which <= IO_TOTAL_TABLE; which++) {
        const struct table *rows =
            which == FILE_FAMILIES_TABLE ? io_families(step) : io_table(step, which);
        assert_in_range(rows->count, 1, MOST_STEP_FILES);
        assert_sum(rows, all);
        FOR_EACH_ROW (const struct file_row, row, rows)
            assert_int_equal(whole_ns(row->time.sum), io_time_ns(&row->io));
    }
    assert_int_equal(whole_ns(io_total(step)->time.max), most_ns);
    struct io_figures in_regions = {0};
    FOR_EACH_ROW (const struct region_io_row, region, io_table(step, REGION_IO_TABLE))
        io_figures_add(&in_regions, &region->io);
    assert_memory_equal(&in_regions, all, sizeof *all);
}

UNIT_TEST(a_step_keeps_its_totals_and_is_the_same_in_any_order)
{
    /* The costliest row, where each naming has made the merge go one step coarser. */
    static const char *const first_paths[NAMINGS] = {[NUMBERED_NAMES] = "/s/out-*.h5",
                                                     [RANDOM_CHEAP_NAMES] = "/s/out-*.h5",
                                                     [RANDOM_NAMES] = "/s/tmp/*",
                                                     [RANDOM_FOLDERS] = "/s/**",
                                                     [RANDOM_MOUNTS] = "/m/*/**"};
    static struct profile ranks[700];
    for (enum naming naming = 0; naming < NAMINGS; naming++) {
        struct io_figures all = {0};
        int64_t most_ns = 0;
        for (size_t i = 0; i < LENGTH_OF(ranks); i++) {
            begin_rank(&ranks[i], (int64_t)i);
            for (size_t count = i % 50 ? 5 : 0; count--;)
                add_random_file(&ranks[i], naming, count < 2);
            files_fold(io_table(&ranks[i], FILES_TABLE), 8);
            rank_fold_tables(&ranks[i]);
            struct io_figures own = sum_of(io_table(&ranks[i], FILES_TABLE));
            io_figures_add(&all, &own);
            most_ns = io_time_ns(&own) > most_ns ? io_time_ns(&own) : most_ns;
        }
        struct partial first, other;
        merge(&first, ranks, LENGTH_OF(ranks), 1);
        check_step(&first.step, &all, most_ns);
        const struct file_row *top = io_table(&first.step, FILES_TABLE)->rows;
        if (first_paths[naming])
            assert_string_equal(top->path, first_paths[naming]);
        for (size_t parts = 1; parts <= MOST_PARTS; parts++) {
            merge(&other, ranks, LENGTH_OF(ranks), parts);
            for (enum io_table which = FILES_TABLE; which <= REGION_IO_TABLE; which++)
                assert_same_rows(io_table(&first.step, which), io_table(&other.step, which));
            partial_destroy(&other);
        }
        partial_destroy(&first);
        for (size_t i = 0; i < LENGTH_OF(ranks); i++)
            profile_destroy(&ranks[i]);
    }
}

/* Each rank writes two files of its own and reads two that all share. Rank 7 is slow. */
static void merge_writers(struct partial *partial, int ranks)
{
    partial_init(partial);
    for (int number = 0; number < ranks; number++) {
        struct profile rank;
        begin_rank(&rank, number);
        for (int i = 0; i < 2; i++) {
            char *own = xformat("/s/run3/out-%d-%d.h5", number, i), *shared = xformat("/s/in%d", i);
            add_file(&rank, own, "/s",
                     (struct io_figures){.write = {1, 10, number == 7 ? 4000 + i : 1000}});
            add_file(&rank, shared, "/s", (struct io_figures){.read = {1, 5, 100}});
            free(shared);
            free(own);
        }
        partial_add_rank(partial, &rank);
        profile_destroy(&rank);
    }
    partial_finish(partial);
}

UNIT_TEST(a_file_for_each_rank_is_one_pattern_with_exact_times)
{
    for (int ranks = 10; ranks <= MANY_RANKS; ranks += MANY_RANKS - 10) {
        struct partial partial;
        merge_writers(&partial, ranks);
        assert_int_equal(io_table(&partial.step, FILES_TABLE)->count, ranks == 10 ? 22 : 2);
        const struct file_row *own = find_file(io_families(&partial.step), "/s/run3/out-*-*.h5"),
                              *shared = find_file(io_families(&partial.step), "/s/in*");
        assert_true(own->is_pattern && own->ranks == ranks && own->files == 2 * (int64_t)ranks);
        assert_true(own->sharers == 1 && shared->sharers == ranks);
        assert_true(ranks != 10 || shared->files == 2);
        assert_string_equal(own->costliest, "/s/run3/out-7-1.h5");
        assert_true(whole_ns(own->time.min) == 2000 && whole_ns(own->time.max) == 8001);
        assert_int_equal(own->time.max_rank, 7);
        partial_destroy(&partial);
    }
}

UNIT_TEST(a_description_tells_only_of_what_took_time)
{
    struct io_figures io = {.write = {1000, 8000, 10}, .read = {1, 5, 1}, .opens = 1};
    assert_text(io_describe(&io), "1,000 writes of 8 B on average, in order");
    io.syncs = 1000;
    io.sync_ns = 900;
    io.write.jumps = 999;
    assert_text(io_describe(&io), "1,000 writes of 8 B on average, not in order; 1,000 syncs");
    io.failed_lookups = 70;
    io.metadata_ns = io.failed_ns = 90000;
    assert_text(io_describe(&io), "70 failed lookups");
}

/* Three ranks, of which 0 and 1 are in `call`, the 5th collective. Returns what is said. */
static char *hang_with(const char *call, bool has_entered, struct open_call_row open)
{
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    table_append(&step.launch, &(struct launch_row){.ranks = 3});
    struct waiter waiters[3];
    for (int64_t rank = 0; rank < 3; rank++) {
        bool is_in = rank < 2 || has_entered;
        waiters[rank] =
            (struct waiter){rank, RANK_RUNNING, "",           is_in ? call : "",    call,
                            9000, JOURNAL_NONE, JOURNAL_NONE, is_in ? 1 : NOT_KNOWN};
        table_append(&step.communicators,
                     &(struct communicator_row){rank, 1, "MPI_COMM_WORLD", 3, rank, 4 + is_in});
    }
    table_append(io_table(&step, OPEN_CALLS_TABLE), &open);
    struct names texts = {0};
    struct hang hang;
    waiters_ask_sources(&step, waiters, 3, &texts);
    hang_find(waiters, 3, 3, &step.communicators, &hang);
    assert_true(!hang.kind || (hang.awaited.count == 1 && hang.awaited.ranks[0] == 2));
    char *text = xstrdup(hang.kind ? hang.text : "");
    hang_destroy(&hang);
    names_destroy(&texts);
    profile_destroy(&step);
    return text;
}

UNIT_TEST(a_rank_in_a_file_is_the_one_waited_for)
{
    struct open_call_row open = {2, "fsync", "/s/out.h5", "/s", 8};
    assert_text(hang_with("MPI_Barrier", false, open),
                "rank 2 has not entered the 5th collective on MPI_COMM_WORLD, where ranks 0-1 have "
                "waited in MPI_Barrier for 9.00 s. It has been in fsync on /s/out.h5 for 8.00 s.");
    /* Then it is another thread that is in the file. */
    assert_text(hang_with("MPI_Barrier", true, open), "");
    open = (struct open_call_row){2, "pwrite", "", "/s", 8, .is_in_mpi = true};
    assert_text(hang_with("MPI_File_write_all", true, open),
                "ranks 0-1 have waited in MPI_File_write_all for 9.00 s, probably for rank 2. It "
                "has been in "
                "pwrite on a file under /s for 8.00 s.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_keeps_what_its_paths_share),
        cmocka_unit_test(patterns_join_in_any_order),
        cmocka_unit_test(a_rank_keeps_its_totals_and_names_its_costliest_file),
        cmocka_unit_test(a_step_keeps_its_totals_and_is_the_same_in_any_order),
        cmocka_unit_test(a_file_for_each_rank_is_one_pattern_with_exact_times),
        cmocka_unit_test(a_description_tells_only_of_what_took_time),
        cmocka_unit_test(a_rank_in_a_file_is_the_one_waited_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
