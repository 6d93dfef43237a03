/* The rule on time in files, on steps made by hand: its stake, each pattern, and what it names. */
#include "made_step.h"

#include "findings/rules.h"
#include "sources/sites/tables.h"

#define NS INT64_C(1000000000)

static const struct io_figures large_writes = {.write = {60, 60 * GIB, 60 * NS}};

/* `path` is NULL where paths are not kept. */
static void add_files(const char *path, int64_t files, struct io_figures io)
{
    struct file_row row = {path, "/scratch", "lustre", files > 1, files, .io = io};
    if (path)
        table_append(io_table(&step, FILES_TABLE), &row);
    row.path = NULL;
    for (enum io_table table = FILE_SYSTEMS_TABLE; table <= IO_TOTAL_TABLE; table++) {
        if (io_table(&step, table)->count)
            io_figures_add(&((struct file_row *)io_table(&step, table)->rows)->io, &io);
        else
            table_append(io_table(&step, table), &row);
    }
}

static void make_serial(double file_s)
{
    make_tasks(1);
    set_all_parts(SPLIT_FILE_IO, file_s);
}

/* All compute for `compute_s`, and rank 0 then writes for the rest of the run. */
static void make_one_writer(double compute_s)
{
    make_step(1, 4);
    set_all_compute(compute_s);
    set_compute(rank_at(0), RUN_S);
    set_part(rank_at(0), SPLIT_FILE_IO, RUN_S - compute_s);
    double wait_s = RUN_S - compute_s;
    add_call("MPI_Barrier", made_spread(0, 0.75 * wait_s, wait_s, 1), 10, 0);
}

UNIT_TEST(files_count_from_a_tenth)
{
    make_serial(9);
    assert_verdict("Healthy");
    make_serial(11);
    assert_rules("file_io");
    make_one_writer(91);
    assert_verdict("Healthy");
    make_one_writer(89);
    assert_rules("file_io");
}

UNIT_TEST(one_writer_has_the_others_wait_at_stake)
{
    make_one_writer(40);
    add_files("/scratch/run/state.dat", 1, large_writes);
    table_append(sites_table(&step),
                 &(struct site_row){{SITE_OF_FILE, "write", "save", "a.out", "/src/heat.c", 42},
                                    .time = {.sum = 60}});
    assert_rules("file_io");
    assert_near(finding_at(0)->stake_s, 60, 1e-9);
    assert_string_equal(finding_at(0)->title,
                        "Rank 0 spends long writing to state.dat, and the others wait");
    assert_has(finding_at(0)->evidence, "/scratch/run/state.dat (lustre): 60 writes of 1.00 GiB");
    assert_has(finding_at(0)->evidence, "write, in save (heat.c:42)");
    assert_has(finding_at(0)->next_step, "lfs setstripe");
    assert_has(finding_at(0)->next_step, "MPI_File_write_at_all");
    replace_text(&((struct launch_row *)step.launch.rows)->executable, "gmx_mpi");
    assert_rules("file_io");
    assert_has(finding_at(0)->next_step, "nstxout");
}

UNIT_TEST(an_io_server_costs_only_what_its_workers_wait)
{
    for (int workers_s = 50; workers_s <= 100; workers_s += 50) {
        make_step(2, 2);
        set_all_compute(workers_s);
        set_compute(rank_at(3), 90);
        set_part(rank_at(3), SPLIT_FILE_IO, 89);
        add_call("MPI_Recv", made_spread(0, 2.5, 10, 3), 10, 0);
        assert_rules(workers_s == 50 ? "file_io" : "");
        if (workers_s == 50)
            assert_near(finding_at(0)->stake_s, 40, 1e-9);
    }
    assert_verdict("Healthy");
}

UNIT_TEST(each_pattern_has_its_own_next_step)
{
    static const struct {
        int64_t files;
        struct io_figures io;
        const char *title, *advice;
    } cases[] = {
        {900,
         {.failed_lookups = 9000, .metadata_ns = 60 * NS, .failed_ns = 50 * NS},
         "missing files",
         "search path"},
        {1,
         {.write = {900, 9000, NS}, .syncs = 900, .sync_ns = 59 * NS},
         "synchronously",
         "Call fsync once"},
        {1,
         {.write = {900, 9000, 60 * NS, 60 * NS, .sizes = {900}}, .synced_write_ns = 60 * NS},
         "synchronously",
         "without O_SYNC"},
        {900,
         {.write = {900, 9000, 40 * NS, 40 * NS, .sizes = {900}},
          .opens = 900,
          .metadata_ns = 20 * NS},
         "many files",
         "$TMPDIR"},
        {1, {.opens = 900, .metadata_ns = 60 * NS}, "keeps opening", "keep it open"},
        {1, {.other_calls = 9000, .metadata_ns = 60 * NS}, "metadata", "stat"},
        {1,
         {.write = {900, 9000, 60 * NS, 60 * NS, .sizes = {900}}},
         "small writes",
         "do not flush"},
        {1,
         {.read = {900, 9000, 60 * NS, 60 * NS, .sizes = {900}}},
         "small reads",
         "through a buffer"},
        {1, {.read = {900, 9000, 60 * NS, 60 * NS, 800, {900}}}, "small reads", "jump about"},
        {1, {.write = {900, 900 << 12, 60 * NS}}, "long writing", "setvbuf"},
        {1, {.read = {60, 60 * GIB, 60 * NS}}, "long reading", "keep it in memory"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        make_serial(60);
        add_files(cases[i].files > 1 ? "/scratch/f*" : "/scratch/f1", cases[i].files, cases[i].io);
        assert_rules("file_io");
        assert_has(finding_at(0)->title, cases[i].title);
        assert_has(finding_at(0)->title, cases[i].files > 1 ? " f*" : " f1");
        assert_has(finding_at(0)->next_step, cases[i].advice);
    }
}

UNIT_TEST(the_file_system_is_named_if_no_file_can_be)
{
    make_serial(60);
    add_files(NULL, 1, large_writes);
    assert_rules("file_io");
    assert_has(finding_at(0)->title, "to the file system /scratch (lustre)");
    make_serial(60);
    add_files(NULL, 900, (struct io_figures){.opens = 900, .metadata_ns = 60 * NS});
    assert_rules("file_io");
    assert_has(finding_at(0)->title, "opens many files on the file system /scratch (lustre)");
    make_serial(60);
    for (int i = 0; i < 3; i++)
        add_files("/scratch/one of three", 1,
                  (struct io_figures){.write = {20, 20 * GIB, 20 * NS}});
    assert_rules("file_io");
    assert_has(finding_at(0)->title, "to the file system /scratch (lustre)");
    assert_has(finding_at(0)->evidence, "33.3%, to /scratch/one of three");
}

UNIT_TEST(any_path_stays_text_and_leaves_the_title_short)
{
    for (int round = 0; round < 500; round++) {
        char path[240];
        random_bytes(path, sizeof path);
        make_serial(60);
        add_files(path, 1, large_writes);
        assert_rules("file_io");
        assert_in_range(strlen(finding_at(0)->title), 20, 160);
        for (const char *at = finding_at(0)->evidence; *at; at++)
            assert_true((unsigned char)*at >= ' ');
    }
}

UNIT_TEST(mpi_io_is_booked_once_and_names_its_file)
{
    make_waits("MPI_File_write", 30, 10, GIB);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->split.s[SPLIT_FILE_IO] = rank->evidence.mpi_io_s = 30;
    add_files("/scratch/all.h5", 1,
              (struct io_figures){.write = {40, 40 * GIB, 120 * NS}, .mpi_ns = 120 * NS});
    assert_rules("mpi_io");
    assert_has(finding_at(0)->evidence, "/scratch/all.h5");
    set_all_parts(SPLIT_FILE_IO, 45);
    add_files("/scratch/log", 1, large_writes);
    assert_rules("mpi_io file_io");
    assert_near(finding_at(1)->stake_s, 15, 1e-9);
    assert_has(finding_at(1)->title, "to log");
}

UNIT_TEST(every_rule_has_been_tested)
{
    assert_all_were_seen(file_rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_count_from_a_tenth),
        cmocka_unit_test(one_writer_has_the_others_wait_at_stake),
        cmocka_unit_test(an_io_server_costs_only_what_its_workers_wait),
        cmocka_unit_test(each_pattern_has_its_own_next_step),
        cmocka_unit_test(the_file_system_is_named_if_no_file_can_be),
        cmocka_unit_test(any_path_stays_text_and_leaves_the_title_short),
        cmocka_unit_test(mpi_io_is_booked_once_and_names_its_file),
        cmocka_unit_test(every_rule_has_been_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
