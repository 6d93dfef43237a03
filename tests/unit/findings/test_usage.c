/* What a step ran and what it was given: programs' names, cores, and limits on memory. */
#include "launch/allocation.h"
#include "seal/overlap.h"
#include "util/cpu_list.h"
#include "util/program_name.h"

#include "made_step.h"

UNIT_TEST(a_program_is_named_past_what_only_runs_it)
{
    static const char *const cases[][2] = {
        {"/opt/bin/lmp -in x", "lmp"},
        {"env -u B A=/x/y ./app 1", "app"},
        {"env ./n=4/app", "app"},
        {"python3.11 -u -W ignore run/x.py y.py", "x.py"},
        {"python -m mpi4py x.py", "x.py"},
        {"python3 -m torch.distributed.run x.py", "torch.distributed.run"},
        {"python3 -c pass", "python3"},
        {"/bin/bash -ec ./app", "bash"},
        {"timeout -s KILL 5m taskset -c 0-3 nice -n 5 ./app", "app"},
        {"/usr/bin/time -o log ./2d", "2d"},
        {"bash", "bash"},
        {"env -u", "env"},
        {"", ""},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_text(program_of_line(cases[i][0], NULL), cases[i][1]);
    assert_text(program_of_line("/my tools/my app 1", "/my tools/my app"), "my app");
    const char words[64] = "python3\0a b/c d.py\0e";
    assert_text(program_of_words(words, sizeof words), "c d.py");
}

UNIT_TEST(any_command_gives_a_part_of_itself)
{
    static const char *const words[] = {"env", "sh", "taskset", "-", "-c", "-o", "", "a=b", "x/"};
    for (int round = 0; round < 5000; round++) {
        char command[128] = "";
        for (uint64_t left = random_below(8); left--;)
            snprintf(command + strlen(command), 16, "%s ", words[random_below(LENGTH_OF(words))]);
        char *name = program_of_line(command, NULL);
        assert_has(command, name);
        free(name);
    }
}

UNIT_TEST(lists_of_cpus_are_counted)
{
    assert_int_equal(cpu_list_count("0-3,8,2-5\n"), 7);
    assert_int_equal(cpu_list_count("0-99999999999999999999999"), MOST_CPUS);
    assert_int_equal(cpu_list_count("5-1"), 0);
    assert_int_equal(cpu_list_count("(null)"), 0);
}

static int64_t cores(void)
{
    digest_compute(&step);
    return step_digest(&step)->cores;
}

UNIT_TEST(cores_count_once_for_a_node_and_else_once_for_a_rank)
{
    make_step(3, 4);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->allocation.cores = 16;
    assert_int_equal(cores(), 48);
    ((struct launch_row *)step.launch.rows)->ranks += 5; /* a node, and one more rank */
    assert_int_equal(cores(), 64);
    FOR_EACH_ROW (struct rank_row, rank, &step.ranks)
        rank->allocation.cores = rank->rank % 2 ? 0 : NOT_KNOWN;
    assert_int_equal(cores(), 17);
}

UNIT_TEST(slurms_figures_come_first)
{
    struct allocation allocation = allocation_find(8, "0-1,4-5", 100);
    assert_int_equal(allocation.cpus, 8);
    assert_int_equal(allocation.cores, 4);
    assert_int_equal(allocation.memory_bytes, 100 << 20);
    assert_string_equal(allocation.memory_source, MEMORY_OF_SLURM);
}

UNIT_TEST(the_lowest_limit_above_a_cgroup_holds)
{
    const char *top = scratch_folder();
    char *job = xformat("%s/memory", top), *task = xformat("%s/task", job);
    char *membership = xformat("%s/cgroup", top);
    struct error error;
    assert_int_equal(folder_create(task, &error), 0);
    file_write(task, "memory.max", "max\n", &error);
    file_write(top, "cgroup", "0::/memory/task\n", &error);
    assert_int_equal(cgroup_memory_limit(membership, top), 0);
    file_write(job, "memory.max", "4096\n", &error);
    assert_int_equal(cgroup_memory_limit(membership, top), 4096);

    file_write(top, "cgroup", "4:memory:/task\n3:cpu:/\nnonsense\n0::/\n", &error);
    file_write(task, "memory.limit_in_bytes", "8192\n", &error);
    file_write(job, "memory.limit_in_bytes", "9223372036854771712\n", &error);
    assert_int_equal(cgroup_memory_limit(membership, top), 8192);
    folder_remove(task);
    folder_remove(job);
    folder_remove(top);
    free(membership);
    free(task);
    free(job);
}

UNIT_TEST(launches_share_cores_for_as_long_as_they_overlap)
{
    struct roster_entry entries[] = {
        {"script", .end_ns = 900},
        {"a", .rank = 0, .launch_start_ns = 100, .end_ns = 200},
        {"b", .rank = 0, .launch_start_ns = 100, .end_ns = 200},
        {"b", .rank = 1, .launch_start_ns = 100, .end_ns = 200},
        {"b", .rank = 1, .launch_start_ns = 100},
        {"b", .rank = 2, .launch_start_ns = 100, .end_ns = 200},
        {"c", .rank = 0, .launch_start_ns = 200, .end_ns = 300},
    };
    struct table roster = {NULL, entries, LENGTH_OF(entries)};
    struct table spans = overlap_find_spans(&roster, &(struct manifest){.launch_id = "script"});
    struct allocation whole = {16, 8};
    assert_int_equal(overlap_share(&spans, "a", whole).cores, 2);
    assert_int_equal(overlap_share(&spans, "b", whole).cpus, 12);
    assert_int_equal(overlap_share(&spans, "c", whole).cores, 8);
    table_clear(&spans);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_is_named_past_what_only_runs_it),
        cmocka_unit_test(any_command_gives_a_part_of_itself),
        cmocka_unit_test(lists_of_cpus_are_counted),
        cmocka_unit_test(cores_count_once_for_a_node_and_else_once_for_a_rank),
        cmocka_unit_test(slurms_figures_come_first),
        cmocka_unit_test(the_lowest_limit_above_a_cgroup_holds),
        cmocka_unit_test(launches_share_cores_for_as_long_as_they_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
