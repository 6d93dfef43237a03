/* The rule on time in imports, on steps made by hand: its stake, its causes, and what it names. */
#include "made_step.h"

#include "findings/rules.h"
#include "sources/imports/tables.h"
#include "sources/io/tables.h"

#define NS INT64_C(1000000000)
#define RANKS 2

/* The times are each rank's. Rows go in in the order of their statements. */
static struct import_row *add_import(const char *statement, const char *package, int64_t time_s,
                                     int64_t cpu_s, int64_t file_s)
{
    return table_append(imports_table(&step),
                        &(struct import_row){IMPORT_OF_MODULE, statement, "app.py", 3, package,
                                             RANKS, 10, RANKS * time_s * NS, RANKS * cpu_s * NS,
                                             RANKS * file_s * NS});
}

static void add_lookups(const char *type, int64_t seconds)
{
    int64_t ns = RANKS * seconds * NS;
    struct file_row row = {.mount = "/home",
                           .type = type,
                           .files = 1,
                           .io = {.failed_lookups = 9000, .metadata_ns = ns, .failed_ns = ns}};
    table_append(io_table(&step, FILE_SYSTEMS_TABLE), &row);
    table_append(io_table(&step, IO_TOTAL_TABLE), &row);
    row.path = "/home/ann/**";
    table_append(io_table(&step, FILES_TABLE), &row);
    set_all_parts(SPLIT_FILE_IO, (double)seconds);
}

UNIT_TEST(imports_count_from_a_tenth)
{
    make_tasks(RANKS);
    add_import("torch", "torch", 9, 9, 0);
    assert_verdict("Healthy");
    make_tasks(RANKS);
    add_import("model", "model", 1, 1, 0);
    add_import("model", "torch", 10, 10, 0);
    assert_rules("slow_imports");
    assert_near(finding_at(0)->stake_s, 11, 1e-9);
    assert_has(finding_at(0)->evidence, "import model at app.py:3 (11.0 s, chiefly in torch)");
    assert_has(finding_at(0)->next_step, "top level");
}

UNIT_TEST(memory_that_long_imports_take_is_no_leak)
{
    for (int64_t time_s = 24; time_s <= 26; time_s += 2) {
        make_tasks(RANKS);
        add_import("torch", "torch", time_s, time_s, 0);
        rank_at(0)->memory_growth = 1 << 20;
        assert_rules(time_s < 25 ? "slow_imports memory_growth" : "slow_imports");
    }
}

UNIT_TEST(their_lookups_are_booked_once_and_the_file_system_is_named)
{
    make_tasks(RANKS);
    add_import("torch", "torch", 40, 5, 35);
    add_lookups("nfs4", 35);
    assert_rules("slow_imports");
    assert_has(finding_at(0)->evidence, "/home (nfs4), where 4,500 fail for each rank");
    assert_has(finding_at(0)->next_step, "PYTHONPATH");
    assert_has(finding_at(0)->next_step, "SquashFS");

    make_tasks(RANKS);
    add_import("torch", "torch", 40, 5, 35);
    add_lookups("ext4", 35);
    assert_rules("slow_imports");
    assert_no_advice_has("SquashFS");
}

UNIT_TEST(compiling_is_blamed_only_for_enough_source)
{
    for (int64_t bytes = 1000; bytes <= 1000000000; bytes *= 1000000) {
        make_tasks(RANKS);
        struct import_row *row = add_import("tables", "tables", 20, 20, 0);
        row->uncached = RANKS;
        row->uncached_bytes = bytes;
        assert_rules("slow_imports");
        assert_has(finding_at(0)->next_step, bytes > 1000 ? "compileall" : "top level");
    }
}

UNIT_TEST(imports_do_not_take_the_blame_for_a_crowded_node)
{
    make_tasks(RANKS);
    add_import("torch", "torch", 80, 8, 0);
    set_all_parts(SPLIT_CPU_WAIT, 90);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks) {
        rank->user_cpu_s = 10;
        rank->evidence.all_cpu_wait_s = 90;
        rank->memory_growth = 1 << 20;
    }
    assert_rules("cpu_wait slow_imports");
    assert_near(finding_at(0)->stake_s, 90, 1e-6);
    assert_near(finding_at(1)->stake_s, 8, 1e-6);
    assert_has(finding_at(1)->evidence, "80.0 s on it, of which it waits about 72.0 s for a CPU");
}

UNIT_TEST(libraries_get_advice_of_their_own)
{
    make_tasks(RANKS);
    add_import("libbig.so", "", 20, 20, 0)->kind = IMPORT_AT_START;
    assert_rules("slow_imports");
    assert_string_equal(finding_at(0)->title, "Loading libraries takes long");
    assert_has(finding_at(0)->evidence, "the constructors of libbig.so (20.0 s)");
    assert_all_were_seen(import_rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(imports_count_from_a_tenth),
        cmocka_unit_test(memory_that_long_imports_take_is_no_leak),
        cmocka_unit_test(their_lookups_are_booked_once_and_the_file_system_is_named),
        cmocka_unit_test(compiling_is_blamed_only_for_enough_source),
        cmocka_unit_test(imports_do_not_take_the_blame_for_a_crowded_node),
        cmocka_unit_test(libraries_get_advice_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
